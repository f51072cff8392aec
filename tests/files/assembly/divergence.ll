; A scalar output is uniform beside a vector one. A value that differs by lane gets a VGPR for `s` or `r` if the text takes one.
; A block in a branch that no lane takes does not run.
; expect: gfx900 has 1 "s_and_saveexec"
; expect: gfx900 has no "v_readfirstlane"
; run: k grid=3
; arg: out u32[3] 0 6 12
; arg: u32 5
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %both = call { i32, i32 } asm "v_lshlrev_b32 $0, 1, $2\0As_mov_b32 $1, $3", "=v,=s,s,s"(i32 %id, i32 %n)
  %doubled = extractvalue { i32, i32 } %both, 0
  %count = extractvalue { i32, i32 } %both, 1
  %hidden = call i32 asm "", "=r,0"(i32 %doubled)
  %result = call i32 asm "v_mul_u32_u24 $0, 3, $1", "=v,r"(i32 %hidden)
  %is_five = icmp eq i32 %count, 5
  br i1 %is_five, label %test, label %exit
test:
  %is_large = icmp ugt i32 %result, 100
  br i1 %is_large, label %never, label %write
never:
  call void asm sideeffect "s_endpgm", ""()
  br label %write
write:
  store i32 %result, ptr addrspace(1) %at
  br label %exit
exit:
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()
