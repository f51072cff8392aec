// Exclusive prefix sums within blocks of four values per work-item: an up-sweep and a down-sweep in LDS.
// run: scan grid=512 group=128
// arg: in u32[2048] random 0 1000
// arg: out u32[2048] any
// arg: out u32[4] any
// arg: local 544

// Spreads a tree's strides over the LDS banks.
static uint padded(uint index) { return index + (index >> 5); }

kernel void scan(global const uint4 *restrict input, global uint4 *restrict output, global uint *restrict totals,
                 local uint *tree) {
    uint id = get_local_id(0), size = get_local_size(0);
    uint4 own = input[get_global_id(0)];
    uint4 before = (uint4)(0, own.x, own.x + own.y, own.x + own.y + own.z);
    tree[padded(id)] = before.w + own.w;

    for (uint stride = 1; stride < size; stride *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        uint right = (id + 1) * 2 * stride - 1;
        if (right < size)
            tree[padded(right)] += tree[padded(right - stride)];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id == 0) {
        totals[get_group_id(0)] = tree[padded(size - 1)];
        tree[padded(size - 1)] = 0;
    }
    for (uint stride = size / 2; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        uint right = (id + 1) * 2 * stride - 1;
        if (right < size) {
            uint left = tree[padded(right - stride)];
            tree[padded(right - stride)] = tree[padded(right)];
            tree[padded(right)] += left;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    output[get_global_id(0)] = before + tree[padded(id)];
}
