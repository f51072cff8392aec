#version 450
// Passes a position through.
layout(location = 0) in vec4 p;
void main() { gl_Position = p; }
