#version 450
layout(location = 0) out vec4 color;
layout(push_constant) uniform Paint { vec4 paint; };
void main() {
    color = paint;
    gl_Position = vec4(gl_VertexIndex % 2 * 4 - 1, gl_VertexIndex / 2 * 4 - 1, 0, 1);
}
