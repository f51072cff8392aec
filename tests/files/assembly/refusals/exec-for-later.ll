; targets: gfx1100
; refuse: EXEC cannot stay changed
define amdgpu_kernel void @k(i32 %a) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  call void asm sideeffect "s_mov_b32 exec_lo, $0", "s,~{exec}"(i32 %a)
  ret void
}
