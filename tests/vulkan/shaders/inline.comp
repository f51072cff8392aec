#version 450
layout(binding = 0) buffer Result { ivec4 result[]; };
layout(binding = 1) uniform Block { ivec4 first; ivec4 rows[3]; };
layout(local_size_x = 4) in;
void main() {
    // The last row lies past the end of the block.
    result[gl_LocalInvocationIndex] = rows[gl_LocalInvocationIndex];
    result[4] = first;
}
