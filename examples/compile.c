/* Compiles one file through the C API, or links the shaders of a pipeline:
 *
 *     compile TARGET OUTPUT INPUT
 *     compile TARGET OUTPUT SHADER.spv SHADER.spv... */

#include <stdio.h>
#include <stdlib.h>

#include <wavesmith.h>

enum { MAX_INPUTS = 5 };

static void *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return NULL;
    long length = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    void *bytes = length < 0 ? NULL : malloc((size_t)length + 1);
    rewind(file);
    *size = bytes ? fread(bytes, 1, (size_t)length, file) : 0;
    fclose(file);
    return bytes;
}

static int write_file(const char *path, WavesmithBytes contents) {
    FILE *file = fopen(path, "wb");
    if (!file)
        return 0;
    int whole = fwrite(contents.data, 1, contents.size, file) == contents.size;
    return fclose(file) == 0 && whole;
}

static void describe(const WavesmithEntryPoint *entry) {
    printf("%s: %u instructions, %u VGPRs, %u waves per SIMD\n", entry->name, entry->instructions, entry->vgprs,
           entry->waves_per_simd);
    for (size_t i = 0; i < entry->register_count; i++)
        printf("  %s = 0x%08x\n", entry->registers[i].name, entry->registers[i].value);
}

int main(int argc, char **argv) {
    int inputs = argc - 3;
    if (inputs < 1 || inputs > MAX_INPUTS) {
        fprintf(stderr, "usage: %s TARGET OUTPUT INPUT...\n", argv[0]);
        return 2;
    }
    void *files[MAX_INPUTS];
    size_t sizes[MAX_INPUTS];
    WavesmithStage stages[MAX_INPUTS];
    for (int i = 0; i < inputs; i++) {
        if (!(files[i] = read_file(argv[3 + i], &sizes[i]))) {
            perror(argv[3 + i]);
            while (i--)
                free(files[i]);
            return 1;
        }
        stages[i] = (WavesmithStage){.shader = {.spirv = files[i], .size = sizes[i]}};
    }

    WavesmithCompiler *compiler = wavesmith_compiler_new();
    WavesmithOptions *options = wavesmith_options_new();
    wavesmith_options_set_register_limits(options, 64, 0);

    WavesmithResult *result = inputs == 1 ? wavesmith_compile(compiler, argv[1], files[0], sizes[0], options)
                                          : wavesmith_link_stages(compiler, argv[1], stages, inputs, options);
    fputs(wavesmith_result_log(result), stderr);
    int done = wavesmith_result_status(result) == WAVESMITH_STATUS_OK;
    for (size_t i = 0; i < wavesmith_result_entry_point_count(result); i++)
        describe(wavesmith_result_entry_point(result, i));
    if (wavesmith_result_pipeline(result))
        fputs(wavesmith_result_pipeline(result), stdout);
    if (done && !write_file(argv[2], wavesmith_result_elf(result))) {
        perror(argv[2]);
        done = 0;
    }

    wavesmith_result_free(result);
    wavesmith_options_free(options);
    wavesmith_compiler_free(compiler);
    for (int i = 0; i < inputs; i++)
        free(files[i]);
    return done ? 0 : 1;
}
