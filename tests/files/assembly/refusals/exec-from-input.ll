; targets: gfx1100
; refuse: it leaves EXEC changed
define amdgpu_kernel void @k(i32 %a) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  call void asm sideeffect "s_mov_b32 exec_lo, 1\0As_mov_b32 exec_lo, $0", "s"(i32 %a)
  ret void
}
