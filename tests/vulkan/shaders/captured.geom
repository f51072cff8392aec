#version 450
layout(triangles) in;
layout(points, max_vertices = 3) out;
layout(location = 0) in int number[];
layout(location = 0, stream = 0, xfb_buffer = 0, xfb_offset = 0) out int first;
layout(location = 1, stream = 2, xfb_buffer = 1, xfb_offset = 0) out int others;
void main() {
    first = number[0];
    EmitStreamVertex(0);
    for (int i = 1; i < 3; i++) {
        others = number[i];
        EmitStreamVertex(2);
    }
}
