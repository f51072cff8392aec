// Matrix product in 32x32 tiles through LDS. Each work-item keeps a 2x2 block of the result.
// run: gemm grid=32,32 group=16,16
// arg: in f32[4096] random -1 1
// arg: in f32[4096] random -1 1
// arg: inout f32[4096] random -1 1 -> any within 1e-5 relative
// arg: u32 64
// arg: u32 64
// arg: f32 1.5
// arg: f32 0.25

#define TILE 32
#define DEPTH 16

kernel __attribute__((reqd_work_group_size(16, 16, 1)))
void gemm(global const float *restrict a, global const float *restrict b, global float *restrict c,
          uint n, uint k, float alpha, float beta) {
    local float a_tile[DEPTH][TILE + 1];
    local float b_tile[DEPTH][TILE];
    uint x = get_local_id(0), y = get_local_id(1);
    uint column = get_group_id(0) * TILE + x, row = get_group_id(1) * TILE + y;
    float sum[2][2] = {{0}};

    for (uint base = 0; base < k; base += DEPTH) {
        for (uint part = 0; part < 2; part++) {
            a_tile[x][y + 16 * part] = a[(row + 16 * part) * k + base + x];
            b_tile[y][x + 16 * part] = b[(base + y) * n + column + 16 * part];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint step = 0; step < DEPTH; step++)
            for (uint i = 0; i < 2; i++)
                for (uint j = 0; j < 2; j++)
                    sum[i][j] += a_tile[step][y + 16 * i] * b_tile[step][x + 16 * j];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (uint i = 0; i < 2; i++)
        for (uint j = 0; j < 2; j++) {
            uint at = (row + 16 * i) * n + column + 16 * j;
            c[at] = alpha * sum[i][j] + beta * c[at];
        }
}
