; refuse: inline assembly `v_frobnicate $0`
define amdgpu_kernel void @k() {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  call void asm sideeffect "s_nop 0\0A v_frobnicate $0", "v"(i32 %id)
  ret void
}
