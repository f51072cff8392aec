; A node must have been read before a release lets another wave overwrite it.
; golden: gfx1201
target triple = "amdgcn-amd-amdpal"

define amdgpu_ps <4 x float> @release(<4 x i32> inreg %bvh, i32 %node, float %extent, <3 x float> %origin,
                                      <3 x float> %direction, <3 x float> %inverse, ptr addrspace(1) %flag) {
  %children = call <4 x i32> @llvm.amdgcn.image.bvh.intersect.ray.i32.v3f32(i32 %node, float %extent, <3 x float> %origin,
      <3 x float> %direction, <3 x float> %inverse, <4 x i32> %bvh)
  store atomic i32 1, ptr addrspace(1) %flag syncscope("agent") release, align 4
  %result = bitcast <4 x i32> %children to <4 x float>
  ret <4 x float> %result
}
