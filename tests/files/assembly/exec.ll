; In a divergent branch: a block that narrows EXEC and clobbers it, and one that sets it back itself.
; golden: gfx1030
; targets: gfx1010 gfx1030 gfx1100 gfx1201
; run: k grid=6
; arg: out u32[6] 9 101 102 8 8 1001
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %is_first = icmp eq i32 %id, 0
  br i1 %is_first, label %exit, label %others
others:
  %a = call i32 asm "v_cmpx_lt_u32 2, $0\0Av_mov_b32 $0, -92", "=v,0,~{exec}"(i32 %id)
  %b = add i32 %a, 100
  %both = call { i32, i32 } asm "
      v_cmp_eq_u32 vcc_lo, 5, $3
      s_and_saveexec_b32 $1, vcc_lo
      s_cbranch_execz 0f
      v_mov_b32 $0, 1001
    0:
      s_mov_b32 exec_lo, $1", "=v,=&s,0,v,~{vcc},~{scc}"(i32 %b, i32 %id)
  %c = extractvalue { i32, i32 } %both, 0
  br label %exit
exit:
  %result = phi i32 [ 9, %entry ], [ %c, %others ]
  store i32 %result, ptr addrspace(1) %at
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()
