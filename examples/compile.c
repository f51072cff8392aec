/* Compiles one file through the C API, or links a vertex and a fragment shader:
 *
 *     compile TARGET OUTPUT INPUT
 *     compile TARGET OUTPUT VERTEX.spv FRAGMENT.spv */

#include <stdio.h>
#include <stdlib.h>

#include <wavesmith.h>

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
    if (inputs != 1 && inputs != 2) {
        fprintf(stderr, "usage: %s TARGET OUTPUT INPUT [FRAGMENT]\n", argv[0]);
        return 2;
    }
    void *files[2] = {NULL, NULL};
    size_t sizes[2] = {0, 0};
    for (int i = 0; i < inputs; i++) {
        if (!(files[i] = read_file(argv[3 + i], &sizes[i]))) {
            perror(argv[3 + i]);
            free(files[0]);
            return 1;
        }
    }

    WavesmithCompiler *compiler = wavesmith_compiler_new();
    WavesmithOptions *options = wavesmith_options_new();
    wavesmith_options_set_register_limits(options, 64, 0);

    WavesmithShader vertex = {.spirv = files[0], .size = sizes[0]}, fragment = {.spirv = files[1], .size = sizes[1]};
    WavesmithResult *result = inputs == 1 ? wavesmith_compile(compiler, argv[1], files[0], sizes[0], options)
                                          : wavesmith_link(compiler, argv[1], &vertex, &fragment, options);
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
    free(files[0]);
    free(files[1]);
    return done ? 0 : 1;
}
