// A 256-point Fourier transform for each workgroup: four radix-4 Stockham passes through LDS.
// run: fft256 grid=256 group=64
// arg: inout f32[2048] random -1 1 -> any within 1e-4 relative

static float2 multiply(float2 a, float2 b) { return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

static void butterfly(float2 *v) {
    float2 even = v[0] + v[2], odd = v[1] + v[3], near = v[0] - v[2], far = v[1] - v[3];
    far = (float2)(far.y, -far.x);
    v[0] = even + odd;
    v[1] = near + far;
    v[2] = even - odd;
    v[3] = near - far;
}

kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void fft256(global float2 *data) {
    local float2 exchange[256];
    uint id = get_local_id(0);
    global float2 *signal = data + get_group_id(0) * 256;
    float2 v[4];

    for (uint i = 0; i < 4; i++)
        v[i] = signal[id + 64 * i];
#pragma unroll
    for (uint span = 1; span < 256; span *= 4) {
        uint within = id % span;
        for (uint i = 1; i < 4; i++) {
            float turns = -0.5f * (within * i) / span;
            v[i] = multiply(v[i], (float2)(cospi(turns), sinpi(turns)));
        }
        butterfly(v);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint i = 0; i < 4; i++)
            exchange[(id - within) * 4 + within + span * i] = v[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint i = 0; i < 4; i++)
            v[i] = exchange[id + 64 * i];
    }
    for (uint i = 0; i < 4; i++)
        signal[id + 64 * i] = v[i];
}
