; Both loads become offsets from the old pointer, so the step waits for the later one, and needs no copy.
; golden: gfx1030
; expect: gfx1030 has no "s_branch"
; run: sum grid=2
; arg: inout u32[14] range 0 1 -> 42 48 _*12
; arg: u32 3

define amdgpu_kernel void @sum(ptr addrspace(1) %data, i32 %trips) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr inbounds i32, ptr addrspace(1) %data, i32 %lane
  br label %loop
loop:
  %at = phi ptr addrspace(1) [ %own, %entry ], [ %next.at, %loop ]
  %trip = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %more, %loop ]
  %next.at = getelementptr inbounds i8, ptr addrspace(1) %at, i64 16
  %far = load volatile i32, ptr addrspace(1) %next.at
  %near.at = getelementptr inbounds i8, ptr addrspace(1) %at, i64 8
  %near = load volatile i32, ptr addrspace(1) %near.at
  %both = add i32 %far, %near
  %more = add i32 %sum, %both
  %next = add i32 %trip, 1
  %again = icmp ult i32 %next, %trips
  br i1 %again, label %loop, label %done
done:
  store i32 %more, ptr addrspace(1) %own
  ret void
}
