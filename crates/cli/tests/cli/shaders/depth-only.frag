#version 450
// Exports depth and no colour, and can lose all its lanes before a sample.
layout(location = 0) in vec2 t;
layout(binding = 0) uniform sampler2D s;
void main() { if (t.x < 0.0) discard; gl_FragDepth = texture(s, t).x; }
