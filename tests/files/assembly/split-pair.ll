; The pair would interlock on gfx11, and is split.
; targets: gfx1100 gfx1201
; expect: gfx1100 has no "v_dual_add_f32"
; expect: gfx1201 has 1 "v_dual_add_f32"
; run: k grid=1
; arg: out f32[2] 3 12
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %both = call { float, float } asm "v_dual_add_f32 v10, v0, v1 :: v_dual_mul_f32 v11, v2, v3", "={v10},={v11},{v0},{v1},{v2},{v3}"(float 1.0, float 2.0, float 3.0, float 4.0)
  store { float, float } %both, ptr addrspace(1) %out
  ret void
}
