; Two variables take the same new value, and leave by a break or by the latch. One copy before the break serves both
; ways; the other moves start the two variables.
; golden: gfx1030
; expect: gfx1030 has at most 3 "v_mov_b32"
; run: twins grid=4
; arg: out u32[8] 0 9  3 3  4 4  4 4
; arg: u32 3

define amdgpu_kernel void @twins(ptr addrspace(1) %out, i32 %trips) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %head

head:
  %first = phi i32 [ %lane, %entry ], [ %first.next, %latch ]
  %second = phi i32 [ 9, %entry ], [ %second.next, %latch ]
  %trip = phi i32 [ 0, %entry ], [ %trip.next, %latch ]
  %updates = icmp ult i32 %trip, %lane
  br i1 %updates, label %update, label %latch

update:
  %new = add i32 %first, 2
  %stops = icmp ugt i32 %new, 3
  %capped = call i32 @llvm.umin.i32(i32 %new, i32 4)
  br i1 %stops, label %end, label %latch

latch:
  %first.next = phi i32 [ %first, %head ], [ %capped, %update ]
  %second.next = phi i32 [ %second, %head ], [ %capped, %update ]
  %trip.next = add i32 %trip, 1
  %again = icmp ult i32 %trip.next, %trips
  br i1 %again, label %head, label %end

end:
  %a = phi i32 [ %first.next, %latch ], [ %capped, %update ]
  %b = phi i32 [ %second.next, %latch ], [ %capped, %update ]
  %at = getelementptr [2 x i32], ptr addrspace(1) %out, i32 %lane
  store volatile i32 %a, ptr addrspace(1) %at
  %after = getelementptr i32, ptr addrspace(1) %at, i32 1
  store volatile i32 %b, ptr addrspace(1) %after
  ret void
}
