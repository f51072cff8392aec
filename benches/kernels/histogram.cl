// A histogram of the luminance of RGBA pixels: LDS atomics, merged with global ones.
// run: histogram grid=512 group=256
// arg: in u8[24000] random 0 256
// arg: u32 6000
// arg: inout u32[256] repeat 0 -> any

kernel void histogram(global const uchar4 *restrict pixels, uint count, global uint *bins) {
    local uint own[256];
    for (uint bin = get_local_id(0); bin < 256; bin += get_local_size(0))
        own[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint i = get_global_id(0); i < count; i += get_global_size(0)) {
        uint4 pixel = convert_uint4(pixels[i]);
        if (pixel.w >= 16)
            atomic_inc(&own[(54 * pixel.x + 183 * pixel.y + 19 * pixel.z) >> 8]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint bin = get_local_id(0); bin < 256; bin += get_local_size(0))
        if (own[bin] != 0)
            atomic_add(&bins[bin], own[bin]);
}
