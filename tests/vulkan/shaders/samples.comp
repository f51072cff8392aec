#version 450
#extension GL_AMD_shader_fragment_mask : require
layout(binding = 0) buffer Result { ivec4 result[]; };
layout(binding = 1) uniform isampler2DMS plain;
layout(binding = 2) uniform isampler2DMSArray layers[2];
int fetch(isampler2DMS image, int index) { return texelFetch(image, ivec2(1, 0), index).x; }
void main() {
    int one = int(gl_WorkGroupID.x) + 1;
    result[0] = ivec4(fetch(plain, 0), fetch(plain, one), texelFetch(layers[one], ivec3(0, 0, 1), one).x,
        fragmentFetchAMD(plain, ivec2(1, 0), 1).x);
    result[1] = ivec4(fragmentMaskFetchAMD(plain, ivec2(1, 0)) & 0xffu, 0, 0, 0);
}
