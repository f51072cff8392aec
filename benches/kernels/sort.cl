// Sorts 64-bit keys with their indices: a bitonic network for each block of 256, then a merge by binary search.
// run: sort_blocks grid=256 group=128
// arg: inout u64[512] random 0 1e15 -> any
// arg: out u32[512] any
// run: merge_runs grid=512 group=64
// arg: in u64[512] repeat 1 4 9 16 25 36 49 5000000000 2 3 5 7 11 13 25 6000000000
// arg: out u64[512] any
// arg: u32 8

kernel __attribute__((reqd_work_group_size(128, 1, 1)))
void sort_blocks(global ulong *restrict keys, global uint *restrict indices) {
    local ulong key[256];
    local uint index[256];
    uint id = get_local_id(0), base = get_group_id(0) * 256;
    for (uint i = id; i < 256; i += 128) {
        key[i] = keys[base + i];
        index[i] = base + i;
    }
    for (uint size = 2; size <= 256; size *= 2)
        for (uint stride = size / 2; stride > 0; stride /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint low = 2 * id - (id & (stride - 1)), high = low + stride;
            ulong a = key[low], b = key[high];
            if ((a > b) == ((low & size) == 0)) {
                uint moved = index[low];
                key[low] = b;
                key[high] = a;
                index[low] = index[high];
                index[high] = moved;
            }
        }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = id; i < 256; i += 128) {
        keys[base + i] = key[i];
        indices[base + i] = index[i];
    }
}

kernel void merge_runs(global const ulong *restrict input, global ulong *restrict output, uint length) {
    uint id = get_global_id(0), run = id / length, within = id % length;
    global const ulong *other = input + (run ^ 1) * length;
    ulong key = input[id];
    uint low = 0, high = length;
    while (low < high) {
        uint middle = (low + high) / 2;
        ulong probe = other[middle];
        if (probe < key || (probe == key && (run & 1)))
            low = middle + 1;
        else
            high = middle;
    }
    output[(run & ~1u) * length + within + low] = key;
}
