#version 450
// White, if the primitive's id arrives as 0.
layout(location = 0) out vec4 o;
void main() { o = vec4(1 - gl_PrimitiveID); }
