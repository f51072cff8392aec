#version 460
#extension GL_EXT_descriptor_heap : require
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_samplerless_texture_functions : require
layout(local_size_x = 2) in;
layout(descriptor_heap) uniform texture2D images[];
layout(descriptor_heap) uniform texture2DMS sampled[];
layout(descriptor_heap, r32i) uniform iimage2D counters[];
layout(descriptor_heap) uniform sampler samplers[];
layout(descriptor_heap) buffer Results { ivec4 value; } results[];

// Buffers come first, in the room of one image.
void main() {
    uint lane = gl_LocalInvocationIndex;
    float texel = textureLod(sampler2D(images[1 + lane], samplers[1 - lane]), vec2(1.25, 0.25), 0.0).x;
    imageAtomicAdd(counters[4], ivec2(lane, 0), 5);
    results[lane].value = ivec4(texel, texelFetch(sampled[3], ivec2(0), int(lane)).x, imageAtomicAdd(counters[4], ivec2(lane, 0), 0), lane);
}
