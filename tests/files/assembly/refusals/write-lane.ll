; targets: gfx1100
; refuse: in lanes that were off
define amdgpu_kernel void @k(i32 %a) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %is = icmp ult i32 %id, 2
  br i1 %is, label %some, label %all
some:
  %x = call i32 asm sideeffect "v_writelane_b32 $0, 99, 3", "=v"()
  br label %all
all:
  ret void
}
