#version 450
layout(triangles) in;
layout(location = 0) in float dead_in[];
layout(location = 1) in float fixed_in[];
layout(location = 2) in float live_in[];
layout(location = 3) patch in float total;
layout(location = 0) out float dead;
layout(location = 1) out float fixed_;
layout(location = 2) out float live;

void main() {
    gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord;
    dead = dead_in[1] * 3.0;
    fixed_ = fixed_in[1];
    live = live_in[1] * total;
}
