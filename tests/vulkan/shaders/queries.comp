#version 450
#extension GL_EXT_samplerless_texture_functions : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_shader_image_int64 : require
layout(binding = 0) buffer Result { ivec4 result[]; };
layout(binding = 1) uniform texture2D plain;
layout(binding = 2) uniform texture2DArray layers;
layout(binding = 3) uniform textureCubeArray cubes;
layout(binding = 4, r32f) uniform image3D volume;
layout(binding = 5) uniform texture1DArray rows;
layout(binding = 6) uniform texture2DMSArray samples;
layout(binding = 7) uniform textureBuffer texels;
layout(binding = 8, r64ui) uniform u64image2D wide;
void main() {
    int zero = int(gl_WorkGroupID.x);
    result[0] = ivec4(textureSize(plain, zero + 2), textureQueryLevels(plain), textureSize(texels));
    result[1] = ivec4(textureSize(layers, zero), 0);
    result[2] = ivec4(textureSize(cubes, 1), 0);
    result[3] = ivec4(imageSize(volume), 0);
    result[4] = ivec4(textureSize(rows, 1), imageLoad(wide, ivec2(0)).xw);
    result[5] = ivec4(textureSize(samples), textureSamples(samples));
}
