; refuse: operand 0 must be a constant
define amdgpu_kernel void @k() {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  call void asm sideeffect "s_nop $0", "n"(i32 %id)
  ret void
}
