; With 16 banks of LDS, the first step keeps its source, and one of halves fetches its base apart.
; golden: gfx810
; expect: gfx810 has no "v_interp_p1ll_f16"
; expect: gfx810 has no "v_interp_p1_f32_e32 v0, v0"
; expect: gfx803 has 1 "v_interp_p1ll_f16"
define amdgpu_ps { float, half } @main(i32 inreg %mask, float %i, float %j) {
  %narrow = call float @llvm.amdgcn.interp.p1.f16(float %i, i32 1, i32 2, i1 true, i32 %mask)
  %half = call half @llvm.amdgcn.interp.p2.f16(float %narrow, float %j, i32 1, i32 2, i1 true, i32 %mask)
  %wide = call float @llvm.amdgcn.interp.p1(float %i, i32 0, i32 0, i32 %mask)
  %first = insertvalue { float, half } poison, float %wide, 0
  %both = insertvalue { float, half } %first, half %half, 1
  ret { float, half } %both
}
