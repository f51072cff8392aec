; The counter of counter.mir, from LLVM IR: each lane counts the trips below its own number.
; golden: gfx1030
; run: count grid=11
; arg: out u32[11] 0 1 2 3 4 5 6 7 8 8 8
; arg: u32 8

define amdgpu_kernel void @count(ptr addrspace(1) %out, i32 %trips) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  br label %loop

loop:
  %count = phi i32 [ 0, %entry ], [ %joined, %latch ]
  %trip = phi i32 [ 0, %entry ], [ %next, %latch ]
  %below = icmp ult i32 %trip, %lane
  br i1 %below, label %bump, label %latch

bump:
  %more = add i32 %count, 1
  store volatile i32 99, ptr addrspace(1) %at
  br label %latch

latch:
  %joined = phi i32 [ %more, %bump ], [ %count, %loop ]
  %next = add i32 %trip, 1
  %again = icmp ult i32 %next, %trips
  br i1 %again, label %loop, label %end

end:
  store i32 %joined, ptr addrspace(1) %at
  ret void
}
