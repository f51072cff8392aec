#version 450
#extension GL_KHR_shader_subgroup_ballot : require
layout(binding = 0) buffer Result { uvec4 result[]; };
void main() {
    result[4].xy = uvec2(gl_SubgroupSize, subgroupBallotBitCount(uvec4(-1)));
    atomicMax(result[4].z, gl_SubgroupInvocationID);
}
