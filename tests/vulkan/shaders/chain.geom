#version 450
layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;
layout(location = 0) in float dead_in[];
layout(location = 1) in float fixed_in[];
layout(location = 2) in float live_in[];
layout(location = 0) out float dead;
layout(location = 1) out float fixed_;
layout(location = 2) out float live;
layout(location = 9) out float far;

void main() {
    for (int corner = 0; corner < 3; corner++) {
        gl_Position = gl_in[corner].gl_Position;
        dead = dead_in[corner];
        fixed_ = fixed_in[corner];
        live = live_in[corner];
        far = -live_in[corner];
        EmitVertex();
    }
}
