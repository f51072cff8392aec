; On gfx803 m0 bounds LDS. The message sets it to 0, for the accesses of the next trip and after the loop.
; golden: gfx803
; run: count grid=5
; arg: out u32[5] 30 31 32 33 34
; arg: u32 3

@slots = internal addrspace(3) global [64 x i32] poison

define amdgpu_kernel void @count(ptr addrspace(1) %out, i32 %trips) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr [64 x i32], ptr addrspace(3) @slots, i32 0, i32 %lane
  store volatile i32 %lane, ptr addrspace(3) %slot
  br label %loop

loop:
  %trip = phi i32 [ 0, %entry ], [ %next, %loop ]
  %old = load volatile i32, ptr addrspace(3) %slot
  %new = add i32 %old, 10
  store volatile i32 %new, ptr addrspace(3) %slot
  call void @llvm.amdgcn.s.sendmsg(i32 1, i32 0)
  %next = add i32 %trip, 1
  %again = icmp ult i32 %next, %trips
  br i1 %again, label %loop, label %end

end:
  %result = load volatile i32, ptr addrspace(3) %slot
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %result, ptr addrspace(1) %at
  ret void
}
