#version 450
// The corners of a cube's six faces, as patches of four control points.
layout(location = 0) out vec3 corner;

void main() {
    int face = gl_VertexIndex / 4;
    vec3 flat_corner = vec3(gl_VertexIndex & 1, gl_VertexIndex >> 1 & 1, face & 1) * 2.0 - 1.0;
    corner = face < 2 ? flat_corner.xyz : face < 4 ? flat_corner.zxy : flat_corner.yzx;
}
