#version 450
layout(constant_id = 0) const float RED = 0.0;
layout(location = 0) out float red;
void main() {
    red = RED;
    gl_Position = vec4(gl_VertexIndex % 2 * 4 - 1, gl_VertexIndex / 2 * 4 - 1, 0, 1);
}
