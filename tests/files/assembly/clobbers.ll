; A compare's mask, the launch's registers and the scratch descriptor all outlive a block that overwrites their usual places.
; VCC, SCC and m0 need not be declared. A clobber that the text does not write only counts as used.
; golden: gfx900
; expect: gfx900 gfx1100 has 22 vgprs
; run: k grid=4
; arg: out u32[4] 5 6 20 30
; arg: u32 5
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
  %slot = alloca i32, addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store volatile i32 %n, ptr addrspace(5) %slot
  %is_low = icmp ult i32 %id, 2
  call void asm sideeffect "
      s_mov_b64 s[0:1], -1
      s_mov_b64 s[2:3], -1
      s_not_b64 s[4:5], 0
      s_mov_b32 m0, 0
      s_mov_b32 vcc_lo, 8
      v_mov_b32 v0, -1
      v_mov_b32 v1, -1", "~{s[0:3]},~{s4},~{S5},~{v0},~{v1},~{v21},~{cc}"()
  %back = load volatile i32, ptr addrspace(5) %slot
  %low = add i32 %back, %id
  %high = mul i32 %id, 10
  %result = select i1 %is_low, i32 %low, i32 %high
  store i32 %result, ptr addrspace(1) %at
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()
