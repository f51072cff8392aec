; refuse: it writes an input that is not tied to an output
define amdgpu_kernel void @k() {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  call void asm sideeffect "v_mov_b32 $0, 0", "v"(i32 %id)
  ret void
}
