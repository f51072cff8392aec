#version 450
#extension GL_ARB_sparse_texture2 : require
#extension GL_EXT_samplerless_texture_functions : require
#extension GL_EXT_spirv_intrinsics : require
layout(binding = 0) buffer Result { ivec4 result[]; };
layout(binding = 1) uniform itextureBuffer texels;
struct Fetched { int code; ivec4 texel; };
// OpImageSparseFetch, which GLSL does not offer for buffers.
spirv_instruction(capabilities = [41], id = 313) Fetched sparseFetch(itextureBuffer image, int index);
void main() {
    Fetched fetched = sparseFetch(texels, int(gl_WorkGroupID.x) + 2);
    result[0] = fetched.texel;
    result[1] = ivec4(sparseTexelsResidentARB(fetched.code), sparseFetch(texels, 1).texel.y, 0, 0);
}
