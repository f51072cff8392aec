#version 450
#extension GL_KHR_shader_subgroup_ballot : require
layout(binding = 0) buffer Result { uvec4 result[]; };
layout(triangles) in;
void main() {
    result[2].xy = uvec2(gl_SubgroupSize, subgroupBallotBitCount(uvec4(-1)));
    atomicMax(result[2].z, gl_SubgroupInvocationID);
    gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord;
}
