/* Prints where AMD's code object manager finds the object for each ISA in the bundle on standard input. HIP's loader
 * makes the same call. */

#include <amd_comgr/amd_comgr.h>
#include <stdio.h>

int main(int count, char **names) {
    static char file[1 << 24];
    amd_comgr_data_t bundle;
    if (amd_comgr_create_data(AMD_COMGR_DATA_KIND_FATBIN, &bundle) ||
        amd_comgr_set_data(bundle, fread(file, 1, sizeof file, stdin), file))
        return 1;
    for (int i = 1; i < count; i++) {
        amd_comgr_code_object_info_t found = {names[i], 0, 0};
        if (amd_comgr_lookup_code_object(bundle, &found, 1))
            return 1;
        printf("%llu %zu\n", (unsigned long long)found.offset, found.size);
    }
    return 0;
}
