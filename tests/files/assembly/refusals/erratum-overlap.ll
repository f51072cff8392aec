; targets: gfx1100
; refuse: `mad-intra-forwarding-bug`
define amdgpu_kernel void @k(i32 %a) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x = call i64 asm sideeffect "v_mad_u64_u32 $0, null, $1, $1, $0", "=v,v,0"(i32 %id, i64 5)
  ret void
}
