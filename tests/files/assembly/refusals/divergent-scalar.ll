; refuse: operand 1 must be scalar, but may differ by lane
define amdgpu_kernel void @k() {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %r = call i32 asm sideeffect "s_mov_b32 $0, $1", "=s,s"(i32 %id)
  ret void
}
