// Finds the first box that each ray hits in an implicit binary tree: divergent loops, early exits and a private stack.
// run: traverse grid=256 group=64
// arg: in f32[1024] random -1 1
// arg: in f32[1016] random -2 2
// arg: u32 63
// arg: out i32[256] any
// arg: out f32[256] any within 1e-5 relative

typedef struct {
    float4 centre, reach;
} Box;

static float entry_distance(Box box, float size, float3 inverse) {
    float3 reach = (fabs(box.reach.xyz) + 0.5f) * size;
    float3 one = (box.centre.xyz - reach) * inverse, other = (box.centre.xyz + reach) * inverse;
    float3 near = fmin(one, other), far = fmax(one, other);
    float enter = fmax(fmax(near.x, near.y), fmax(near.z, 0.0f)), leave = fmin(fmin(far.x, far.y), far.z);
    return enter <= leave ? enter : INFINITY;
}

kernel void traverse(global const float4 *restrict directions, global const Box *restrict boxes, uint first_leaf,
                     global int *restrict hits, global float *restrict distances) {
    uint id = get_global_id(0), stack[24], depth = 0, node = 0;
    float3 inverse = 1.0f / directions[id].xyz;
    float nearest = INFINITY;
    int hit = -1;

    for (;;) {
        float distance = entry_distance(boxes[node], node < first_leaf ? 1.5f : 0.3f, inverse);
        if (distance < nearest) {
            if (node < first_leaf) {
                uint backwards = inverse.x < 0;
                stack[depth++] = 2 * node + 2 - backwards;
                node = 2 * node + 1 + backwards;
                continue;
            }
            nearest = distance;
            hit = node - first_leaf;
            if (distance == 0)
                break;
        }
        if (depth == 0)
            break;
        node = stack[--depth];
    }
    hits[id] = hit;
    distances[id] = nearest;
}
