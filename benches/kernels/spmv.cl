// Sparse matrix times vector, for rows of uneven length: one work-item for each row, or sixteen.
// run: spmv_scalar grid=320 group=64
// arg: in u32[300] range 0 24
// arg: in u32[300] random 0 25
// arg: in u32[7200] random 0 300
// arg: in f32[7200] random -1 1
// arg: in f32[300] random -1 1
// arg: out f32[300] any within 1e-5 relative
// arg: u32 300
// run: spmv_vector grid=1024 group=128
// arg: in u32[60] range 0 100
// arg: in u32[60] random 0 101
// arg: in u32[6000] random 0 300
// arg: in f32[6000] random -1 1
// arg: in f32[300] random -1 1
// arg: out f32[60] any within 1e-5 relative
// arg: u32 60

kernel void spmv_scalar(global const uint *restrict starts, global const uint *restrict lengths,
                        global const uint *restrict columns, global const float *restrict values,
                        global const float *restrict x, global float *restrict y, uint rows) {
    uint row = get_global_id(0);
    if (row >= rows)
        return;
    float sum = 0;
    for (uint i = starts[row], end = i + lengths[row]; i < end; i++)
        sum += values[i] * x[columns[i]];
    y[row] = sum;
}

kernel __attribute__((reqd_work_group_size(128, 1, 1)))
void spmv_vector(global const uint *restrict starts, global const uint *restrict lengths,
                 global const uint *restrict columns, global const float *restrict values,
                 global const float *restrict x, global float *restrict y, uint rows) {
    local float partial[128];
    uint id = get_local_id(0), lane = id % 16, row = get_global_id(0) / 16;
    float sum = 0;
    if (row < rows)
        for (uint i = starts[row] + lane, end = starts[row] + lengths[row]; i < end; i += 16)
            sum += values[i] * x[columns[i]];
    partial[id] = sum;
    for (uint width = 8; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < width)
            partial[id] = sum += partial[id + width];
    }
    if (lane == 0 && row < rows)
        y[row] = sum;
}
