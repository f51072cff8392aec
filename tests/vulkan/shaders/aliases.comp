#version 450
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) readonly buffer Source { int value; };
layout(buffer_reference) buffer Target { int value; };
layout(binding = 0) buffer Result { ivec4 result[]; };
layout(binding = 1) uniform Pointers { Source source; Target target; };
void main() {
    int before = source.value;
    target.value = before + 1;
    result[0] = ivec4(before, source.value, 0, 0);
}
