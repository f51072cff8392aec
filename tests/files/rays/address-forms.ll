; Each address lies anywhere on gfx10.3, and from gfx11 each vector is a tuple. Halves are paired as LLVM pairs them.
; golden: gfx1030 gfx1100 gfx1201
; refuse: has no instructions for ray tracing
; targets: gfx803 gfx900 gfx1010
target triple = "amdgcn-amd-amdpal"

define amdgpu_ps <4 x float> @forms(<4 x i32> inreg %bvh, <3 x float> %inverse, <3 x float> %origin, float %extent,
                                    <3 x float> %direction, i64 %far, i32 %near, <3 x half> %short, <3 x half> %short_inverse) {
  %first = call <4 x i32> @llvm.amdgcn.image.bvh.intersect.ray.i64.v3f32(i64 %far, float %extent, <3 x float> %origin,
      <3 x float> %direction, <3 x float> %inverse, <4 x i32> %bvh)
  %second = call <4 x i32> @llvm.amdgcn.image.bvh.intersect.ray.i32.v3f16(i32 %near, float %extent, <3 x float> %origin,
      <3 x half> %short, <3 x half> %short_inverse, <4 x i32> %bvh)
  %both = xor <4 x i32> %first, %second
  %result = bitcast <4 x i32> %both to <4 x float>
  ret <4 x float> %result
}
