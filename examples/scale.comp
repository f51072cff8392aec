// Multiplies a buffer by a push constant, and adds a specialisation constant.
#version 450

layout(local_size_x = 4) in;
layout(constant_id = 7) const float OFFSET = 0.0;
layout(push_constant) uniform Constants { float factor; };
layout(set = 0, binding = 0) readonly buffer Source { float source[]; };
layout(set = 0, binding = 3) writeonly buffer Result { float result[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    result[i] = factor * source[i] + OFFSET;
}
