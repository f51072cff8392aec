// Sum and position of the maximum: a grid-stride loop, then a tree in LDS.
// run: reduce grid=1024 group=256
// arg: in f32[10000] random -1 1
// arg: u32 10000
// arg: out f32[4] any within 1e-5 relative
// arg: out u32[4] any

kernel __attribute__((reqd_work_group_size(256, 1, 1)))
void reduce(global const float *restrict input, uint count, global float *restrict sums, global uint *restrict peaks) {
    local float partial[256], best[256];
    local uint place[256];
    uint id = get_local_id(0), position = 0;
    float sum = 0, peak = -INFINITY;

    for (uint i = get_global_id(0); i < count; i += get_global_size(0)) {
        float value = input[i];
        sum += value;
        if (value > peak) {
            peak = value;
            position = i;
        }
    }
    partial[id] = sum;
    best[id] = peak;
    place[id] = position;
    for (uint width = 128; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < width) {
            partial[id] += partial[id + width];
            if (best[id + width] > best[id]) {
                best[id] = best[id + width];
                place[id] = place[id + width];
            }
        }
    }
    if (id == 0) {
        sums[get_group_id(0)] = partial[0];
        peaks[get_group_id(0)] = place[0];
    }
}
