; targets: gfx1100
; refuse: EXEC cannot stay changed
define amdgpu_kernel void @k(i32 %a) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  call void asm sideeffect "v_cmpx_lt_u32 2, $0", "v,~{exec}"(i32 %id)
  call void asm sideeffect "s_mov_b32 exec_lo, -1", "~{exec}"()
  ret void
}
