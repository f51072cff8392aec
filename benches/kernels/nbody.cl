// One step of all-pairs gravity, with the other bodies staged through LDS.
// run: nbody grid=256 group=64
// arg: in f32[1024] random 0.1 4
// arg: inout f32[1024] random -1 1 -> any within 1e-4 relative
// arg: out f32[1024] any within 1e-4 relative
// arg: f32 0.01
// arg: f32 0.05
// arg: local 1024

kernel void nbody(global const float4 *restrict positions, global float4 *restrict velocities,
                  global float4 *restrict moved, float time_step, float softening, local float4 *tile) {
    uint id = get_global_id(0), size = get_local_size(0);
    float4 self = positions[id];
    float3 pull = 0;

    for (uint base = 0; base < get_global_size(0); base += size) {
        tile[get_local_id(0)] = positions[base + get_local_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 4
        for (uint i = 0; i < size; i++) {
            float4 other = tile[i];
            float3 way = other.xyz - self.xyz;
            float inverse = rsqrt(dot(way, way) + softening);
            pull += way * (other.w * inverse * inverse * inverse);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    float4 velocity = velocities[id] + (float4)(pull * time_step, 0);
    velocities[id] = velocity;
    moved[id] = (float4)(self.xyz + velocity.xyz * time_step, self.w);
}
