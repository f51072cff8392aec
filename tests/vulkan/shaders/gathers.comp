#version 450
layout(binding = 0) buffer Result { ivec4 result[]; };
layout(binding = 1) uniform sampler2D floats;
layout(binding = 2) uniform usampler2D integers;
layout(binding = 3) uniform usamplerCube unsigneds;
layout(binding = 4) uniform isamplerCube signeds;
void main() {
    result[0] = ivec4(textureGather(floats, vec2(0.5)));
    result[1] = ivec4(textureGather(integers, vec2(2.0)));
    result[2] = ivec4(textureGather(unsigneds, vec3(1, 0, 0)));
    result[3] = textureGather(signeds, vec3(1, 0, 0));
}
