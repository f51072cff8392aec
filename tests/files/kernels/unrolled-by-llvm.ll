; LLVM's unroller tests the old count, which must not cost a copy. The shifted base of the pairs is made before the loop.
; golden: gfx1201
; expect: gfx1100 gfx1201 has no "s_branch"
; run: sums grid=2
; arg: out u32[2] 21 22
; arg: u32 6
; arg: u32 5

@tile = internal addrspace(3) global [2048 x i32] poison

define amdgpu_kernel void @sums(ptr addrspace(1) %out, i32 %last, i32 %seed) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %a = getelementptr inbounds [2048 x i32], ptr addrspace(3) @tile, i32 0, i32 %lane
  %b = getelementptr inbounds i32, ptr addrspace(3) %a, i32 1024
  %c = getelementptr inbounds i32, ptr addrspace(3) %a, i32 1040
  %first = add i32 %lane, 1
  br label %loop
loop:
  %count = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ %first, %entry ], [ %new, %loop ]
  store i32 %sum, ptr addrspace(3) %b
  store i32 %seed, ptr addrspace(3) %c
  fence syncscope("workgroup") acq_rel
  call void @llvm.amdgcn.s.barrier()
  %x = load i32, ptr addrspace(3) %b
  %y = load i32, ptr addrspace(3) %c
  %new = add i32 %x, %y
  %next = add i32 %count, 2
  %done = icmp eq i32 %count, %last
  br i1 %done, label %exit, label %loop
exit:
  %at = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %lane
  store i32 %new, ptr addrspace(1) %at
  ret void
}
