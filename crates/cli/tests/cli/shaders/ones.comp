#version 450
// Fills a buffer, with two user SGPRs.
layout(local_size_x = 32) in;
layout(binding = 0) buffer B { uint o[]; };
void main() { o[gl_GlobalInvocationID.x] = 1u; }
