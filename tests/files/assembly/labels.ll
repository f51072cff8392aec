; A loop and a skip inside a block. Unrolling copies the block, and each copy has labels of its own.
; golden: gfx900 gfx1100
; resume: gfx1010 gfx1100
; run: k grid=3
; arg: out u32[3] 64 128 192
; arg: u32 3
; run: k grid=3
; arg: out u32[3] 1 2 3
; arg: u32 0
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %start = add i32 %id, 1
  br label %twice
twice:
  %is_second = phi i1 [ false, %entry ], [ true, %twice ]
  %value = phi i32 [ %start, %entry ], [ %next, %twice ]
  %both = call { i32, i32 } asm sideeffect "
      s_cmp_eq_u32 $1, 0
      s_cbranch_scc1 done${:uid}
    1:
      v_lshlrev_b32 $0, 1, $0
      s_sub_u32 $1, $1, 1
      s_cmp_lg_u32 $1, 0
      s_cbranch_scc0 1f
      s_branch 1b
    1: done${:uid}:", "=v,=s,0,1,~{scc}"(i32 %value, i32 %n)
  %next = extractvalue { i32, i32 } %both, 0
  br i1 %is_second, label %exit, label %twice
exit:
  store i32 %next, ptr addrspace(1) %at
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()
