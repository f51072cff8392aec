#version 450
// The first of five stages. Location 0 is handed on by each, and never read at the end.
layout(location = 0) in float attribute_;
layout(push_constant) uniform Pushed { float seed; };
layout(location = 0) out float dead;
layout(location = 1) out float fixed_;
layout(location = 2) out float live;

void main() {
    dead = attribute_;
    fixed_ = 7.0;
    live = seed;
    gl_Position = vec4((gl_VertexIndex & 1) * 4 - 1, (gl_VertexIndex & 2) * 2 - 1, 0, 1);
}
