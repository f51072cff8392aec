; refuse: it may write a VGPR in lanes that were off
define amdgpu_kernel void @k() {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %is_first = icmp eq i32 %id, 0
  br i1 %is_first, label %first, label %exit
first:
  call void asm sideeffect "s_mov_b32 exec_lo, -1\0Av_mov_b32 v1, 0", "~{exec},~{v1}"()
  br label %exit
exit:
  ret void
}
