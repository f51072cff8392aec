; Helper lanes run no call, so this one is inlined: its result is a coordinate.
; expect: gfx900 gfx1100 has no "s_swappc"
; expect: gfx900 gfx1100 has 1 "s_wqm"
define internal amdgpu_gfx float @f(float %x) noinline memory(none) {
  %y = fmul float %x, %x
  ret float %y
}
define amdgpu_ps <4 x float> @ps(<8 x i32> inreg %r, <4 x i32> inreg %s, float %u) {
  %c = call amdgpu_gfx float @f(float %u)
  %v = call <4 x float> @llvm.amdgcn.image.sample.1d.v4f32.f32(i32 15, float %c, <8 x i32> %r, <4 x i32> %s, i1 false, i32 0, i32 0)
  ret <4 x float> %v
}
