#version 450
#extension GL_KHR_shader_subgroup_ballot : require
layout(binding = 0) buffer Result { uvec4 result[]; };
layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;
void main() {
    result[3].xy = uvec2(gl_SubgroupSize, subgroupBallotBitCount(uvec4(-1)));
    atomicMax(result[3].z, gl_SubgroupInvocationID);
    for (int corner = 0; corner < 3; corner++) {
        gl_Position = gl_in[corner].gl_Position;
        EmitVertex();
    }
}
