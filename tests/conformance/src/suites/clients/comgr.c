/* Prints what AMD's code object manager reads from the object on standard input: its ISA name, then
 * for each kernel its metadata and its two symbols. */

#include <amd_comgr/amd_comgr.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                \
    do {                                           \
        if ((call) != AMD_COMGR_STATUS_SUCCESS) {  \
            fprintf(stderr, "%s failed\n", #call); \
            exit(1);                               \
        }                                          \
    } while (0)

static const char *const NUMBERS[] = {
    ".kernarg_segment_size", ".group_segment_fixed_size", ".private_segment_fixed_size", ".wavefront_size",
    ".sgpr_count",           ".vgpr_count",               ".max_flat_workgroup_size",
};

static amd_comgr_metadata_node_t field(amd_comgr_metadata_node_t map, const char *key) {
    amd_comgr_metadata_node_t value;
    CHECK(amd_comgr_metadata_lookup(map, key, &value));
    return value;
}

static char *text(amd_comgr_metadata_node_t map, const char *key) {
    size_t size;
    CHECK(amd_comgr_get_metadata_string(field(map, key), &size, NULL));
    char *string = malloc(size);
    CHECK(amd_comgr_get_metadata_string(field(map, key), &size, string));
    return string;
}

static size_t length(amd_comgr_metadata_node_t list) {
    size_t count;
    CHECK(amd_comgr_get_metadata_list_size(list, &count));
    return count;
}

static amd_comgr_metadata_node_t item(amd_comgr_metadata_node_t list, size_t index) {
    amd_comgr_metadata_node_t value;
    CHECK(amd_comgr_index_list_metadata(list, index, &value));
    return value;
}

static void print_symbol(amd_comgr_data_t object, const char *name) {
    amd_comgr_symbol_t symbol;
    uint64_t address, size;
    CHECK(amd_comgr_symbol_lookup(object, name, &symbol));
    CHECK(amd_comgr_symbol_get_info(symbol, AMD_COMGR_SYMBOL_INFO_VALUE, &address));
    CHECK(amd_comgr_symbol_get_info(symbol, AMD_COMGR_SYMBOL_INFO_SIZE, &size));
    printf("%s %llu %llu\n", name, (unsigned long long)address, (unsigned long long)size);
}

int main(void) {
    static char file[1 << 24];
    char isa[256];
    size_t isa_size = sizeof isa;
    amd_comgr_data_t object;
    amd_comgr_metadata_node_t root;
    CHECK(amd_comgr_create_data(AMD_COMGR_DATA_KIND_EXECUTABLE, &object));
    CHECK(amd_comgr_set_data(object, fread(file, 1, sizeof file, stdin), file));
    CHECK(amd_comgr_get_data_isa_name(object, &isa_size, isa));
    CHECK(amd_comgr_get_data_metadata(object, &root));
    puts(isa);

    amd_comgr_metadata_node_t kernels = field(root, "amdhsa.kernels");
    for (size_t i = 0; i < length(kernels); i++) {
        amd_comgr_metadata_node_t kernel = item(kernels, i), args = field(kernel, ".args");
        print_symbol(object, text(kernel, ".name"));
        print_symbol(object, text(kernel, ".symbol"));
        for (size_t n = 0; n < sizeof NUMBERS / sizeof *NUMBERS; n++)
            puts(text(kernel, NUMBERS[n]));
        for (size_t n = 0; n < length(args); n++)
            printf("%s %s %s\n", text(item(args, n), ".value_kind"), text(item(args, n), ".offset"), text(item(args, n), ".size"));
    }
    return 0;
}
