; Operands in m0, SCC, VCC and EXEC. An i1 in SGPRs is a lane mask.
; golden: gfx900 gfx1100
; resume: gfx900 gfx1030
; run: k grid=4
; arg: out u32[4] 1081 1081 1011 2011
; arg: u32 5
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %ten = call i32 asm "s_lshl_b32 m0, m0, 1", "={m0},{m0}"(i32 %n)
  %carry = call { i32, i1 } asm "s_add_u32 $0, $2, -1", "=s,={scc},s"(i32 %n)
  %has_carry = extractvalue { i32, i1 } %carry, 1
  %eleven = call i32 asm "s_addc_u32 $0, $1, 0", "=s,s,{scc}"(i32 %ten, i1 %has_carry)
  %is_low = call i1 asm "v_cmp_gt_u32 $0, 2, $1", "={vcc},v"(i32 %id)
  %is_last = icmp eq i32 %id, 3
  %thousands = call i32 asm "v_cndmask_b32 $0, $1, $2, $3", "=v,v,v,s"(i32 1000, i32 2000, i1 %is_last)
  ; Only the low lanes run this, and all go on after it.
  %some = call i32 asm "v_mov_b32 $0, 70", "=v,0,{exec}"(i32 0, i1 %is_low)
  %sum = add i32 %eleven, %thousands
  %result = add i32 %sum, %some
  store i32 %result, ptr addrspace(1) %at
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()
