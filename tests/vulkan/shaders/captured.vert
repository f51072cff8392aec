#version 450
layout(location = 0, xfb_buffer = 1, xfb_offset = 0) flat out int number;
void main() { number = gl_VertexIndex; }
