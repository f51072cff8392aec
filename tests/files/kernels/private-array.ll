; An array that is too long for registers and is indexed by a divergent value lives in scratch memory.
; golden: gfx900 gfx1100
; resume: gfx900
; expect: gfx900 gfx1100 has at least 1200 scratch_bytes
; run: lookup grid=70
; arg: out u32[70] range 0 1

define amdgpu_kernel void @lookup(ptr addrspace(1) %out) {
entry:
  %table = alloca [300 x i32], addrspace(5)
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %fill

fill:
  %i = phi i32 [ 0, %entry ], [ %next, %fill ]
  %slot = getelementptr inbounds i32, ptr addrspace(5) %table, i32 %i
  %value = sub i32 %i, %lane
  store i32 %value, ptr addrspace(5) %slot
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, 300
  br i1 %more, label %fill, label %end

end:
  %twice = shl i32 %lane, 1
  %chosen = getelementptr inbounds i32, ptr addrspace(5) %table, i32 %twice
  %result = load i32, ptr addrspace(5) %chosen
  %at = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %lane
  store i32 %result, ptr addrspace(1) %at
  ret void
}
