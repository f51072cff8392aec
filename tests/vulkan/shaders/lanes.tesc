#version 450
#extension GL_KHR_shader_subgroup_ballot : require
layout(binding = 0) buffer Result { uvec4 result[]; };
layout(vertices = 3) out;
void main() {
    result[1].xy = uvec2(gl_SubgroupSize, subgroupBallotBitCount(uvec4(-1)));
    atomicMax(result[1].z, gl_SubgroupInvocationID);
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    gl_TessLevelOuter[gl_InvocationID] = 2;
    gl_TessLevelInner[0] = 2;
}
