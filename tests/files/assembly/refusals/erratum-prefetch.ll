; targets: gfx1010
; refuse: `prefetch-bug`
define amdgpu_kernel void @k(i32 %a) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  call void asm sideeffect "s_inst_prefetch 1", ""()
  ret void
}
