// Packs the values above a threshold together, in order, with a scan in each subgroup and one across them.
// run: main grid=128
// arg: in u32[128] range 0 1
// arg: inout u32[129] 0*129 -> 7 121 122 123 124 125 126 127 0*121
// arg: u32 120
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require

layout(local_size_x = 128) in;
layout(push_constant) uniform Constants { uint threshold; };
layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 1) writeonly buffer Result { uint count; uint kept[]; };

shared uint totals[4];

uint kept_before(bool keeps) {
    uint through = subgroupInclusiveAdd(uint(keeps));
    if (gl_SubgroupInvocationID == gl_SubgroupSize - 1)
        totals[gl_SubgroupID] = through;
    barrier();
    for (uint earlier = 0; earlier < gl_SubgroupID; earlier++)
        through += totals[earlier];
    return through - uint(keeps);
}

void main() {
    uint value = source[gl_LocalInvocationIndex];
    bool keeps = value > threshold;
    uint place = kept_before(keeps);
    if (keeps)
        kept[place] = value;
    if (gl_LocalInvocationIndex == gl_WorkGroupSize.x - 1)
        count = place + uint(keeps);
}
