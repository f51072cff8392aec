; The second block writes `v1` on one path only, so it keeps the first block's 7. The third sets SCC further down than it reads it.
; run: k grid=2
; arg: out u32[2] 8 9
; arg: u32 1
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %skips) {
  call void asm sideeffect "v_mov_b32 v1, 7", "~{v1}"()
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store volatile i32 0, ptr addrspace(1) %at
  %kept = call i32 asm sideeffect "s_cmp_eq_u32 $1, 1\0As_cbranch_scc1 1f\0Av_mov_b32 v1, 9\0A1: v_mov_b32 $0, v1", "=v,s,~{v1}"(i32 %skips)
  %one = call i32 asm "s_branch 2f\0A1: s_cselect_b32 $0, 1, 0\0As_branch 3f\0A2: s_cmp_eq_u32 0, 0\0As_branch 1b\0A3:", "=s"()
  %sum = add i32 %kept, %one
  %own = add i32 %sum, %id
  store i32 %own, ptr addrspace(1) %at
  ret void
}
