#version 450
#extension GL_KHR_shader_subgroup_ballot : require
layout(binding = 0) buffer Result { uvec4 result[]; };
void main() {
    result[0].xy = uvec2(gl_SubgroupSize, subgroupBallotBitCount(uvec4(-1)));
    atomicMax(result[0].z, gl_SubgroupInvocationID);
    gl_Position = vec4(gl_VertexIndex % 3 % 2 * 4 - 1, gl_VertexIndex % 3 / 2 * 4 - 1, 0, 1);
}
