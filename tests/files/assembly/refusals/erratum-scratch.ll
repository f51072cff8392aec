; targets: gfx1100
; refuse: `scratch-swizzle-bug`
define amdgpu_kernel void @k(i32 %a) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x = call i32 asm sideeffect "scratch_load_b32 $0, $1, $2", "=v,v,s"(i32 %id, i32 %a)
  ret void
}
