#version 450
layout(lines_adjacency) in;
layout(triangle_strip, max_vertices = 3) out;
void main() {
    for (int corner = 1; corner < 4; corner++) {
        gl_Position = gl_in[corner].gl_Position;
        EmitVertex();
    }
}
