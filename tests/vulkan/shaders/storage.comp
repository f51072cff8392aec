#version 450
layout(binding = 0) buffer Result { ivec4 result[]; };
layout(binding = 1, r32i) uniform iimage2D storage;
layout(binding = 2) uniform isampler2D sampled;
void main() {
    ivec2 at = ivec2(gl_WorkGroupID.x + 1, 2);
    int old = imageLoad(storage, at).x;
    imageStore(storage, at, ivec4(2 * old));
    result[0] = ivec4(old, imageAtomicAdd(storage, at + 1, 1), texelFetch(sampled, at, 0).x, textureLod(sampled, vec2(0.9), 0).x);
}
