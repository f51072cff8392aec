; A clobbered register that a block reads first is kept from all other code.
; resume: gfx900
; run: k grid=2
; arg: out u32[2] 35 46
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  call void asm sideeffect "v_mul_u32_u24 v0, 10, $0\0As_mov_b32 s1, 5", "v,~{v0},~{s1}"(i32 %id)
  %between = add i32 %id, 30
  %hidden = call i32 asm sideeffect "", "=v,0"(i32 %between)
  %left = call i32 asm sideeffect "v_mad_u32_u24 $0, v0, 1, s1", "=v,~{v0},~{s1}"()
  %result = add i32 %left, %hidden
  store i32 %result, ptr addrspace(1) %at
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()
