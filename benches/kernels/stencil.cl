// Heat flow in three dimensions, in double precision. Each work-item marches along z with three planes in registers.
// run: diffuse grid=32,24 group=16,8
// arg: in f64[8280] random 0 100
// arg: in f32[8280] random 0.5 2
// arg: out f64[8280] any within 1e-12 relative
// arg: i32 30
// arg: i32 23
// arg: i32 12
// arg: f64 0.05

kernel void diffuse(global const double *restrict heat, global const float *restrict capacity,
                    global double *restrict next, int width, int height, int depth, double rate) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    int plane = width * height, at = y * width + x;
    int west = x > 0 ? -1 : 0, east = x < width - 1 ? 1 : 0;
    int north = y > 0 ? -width : 0, south = y < height - 1 ? width : 0;
    double here = heat[at], below = here;

    for (int z = 0; z < depth; z++, at += plane) {
        double above = z < depth - 1 ? heat[at + plane] : here;
        double around = heat[at + west] + heat[at + east] + heat[at + north] + heat[at + south] + above + below;
        next[at] = here + rate * (around - 6 * here) / capacity[at];
        below = here;
        here = above;
    }
}
