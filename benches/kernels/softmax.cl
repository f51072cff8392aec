// One row of a quantised network for each workgroup: 8-bit weights times half activations, then a softmax.
// run: classify grid=256 group=64
// arg: in i8[4096] random -127 128
// arg: in f16[64] random 0.001 0.004
// arg: in f16[256] random -1 1
// arg: out f16[256] any within 2 ulp
// arg: u32 64

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

static float across_group(float value, local float *shared, bool maximum) {
    uint id = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    shared[id] = value;
    for (uint width = 32; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < width)
            shared[id] = maximum ? fmax(shared[id], shared[id + width]) : shared[id] + shared[id + width];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return shared[0];
}

kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void classify(global const char8 *restrict weights, global const half *restrict scales,
              global const half8 *restrict activations, global half *restrict chances, uint features) {
    local float shared[64];
    uint label = get_local_id(0), vectors = features / 8;
    float8 sums = 0;
    for (uint i = 0; i < vectors; i++)
        sums += convert_float8(weights[label * vectors + i]) * convert_float8(activations[get_group_id(0) * vectors + i]);
    float4 folded = sums.lo + sums.hi;
    float score = (folded.x + folded.y + folded.z + folded.w) * scales[label];
    float weight = exp(score - across_group(score, shared, true));
    chances[get_global_id(0)] = (half)(weight / across_group(weight, shared, false));
}
