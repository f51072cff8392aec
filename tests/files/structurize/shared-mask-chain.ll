; The same loop with a flag. Lane masks are scalar, so their phis have to be rebuilt along the wave's path. The
; latch's phi feeds the exit's, and the two share one chain: leaving from the latch merges nothing.
; golden: gfx1030 after masks
; golden: gfx900 gfx1030
; expect: gfx1030 after dead-masks has at most 3 "s_or_b32"
; run: parity_until grid=6
; arg: out u32[6] 7 9 7 9 9 9
; arg: in u32[5] 1 10 100 1000 10000

define amdgpu_kernel void @parity_until(ptr addrspace(1) %out, ptr addrspace(1) %terms) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %header

header:
  %odd = phi i1 [ false, %entry ], [ %odd.latch, %latch ]
  %trip = phi i32 [ 0, %entry ], [ %trip.next, %latch ]
  %flips = icmp ult i32 %trip, %lane
  br i1 %flips, label %update, label %latch

update:
  %term.at = getelementptr inbounds i32, ptr addrspace(1) %terms, i32 %trip
  %term = load i32, ptr addrspace(1) %term.at
  %odd.updated = xor i1 %odd, true
  %total = add i32 %term, %lane
  %is.enough = icmp ugt i32 %total, 100
  br i1 %is.enough, label %end, label %latch

latch:
  %odd.latch = phi i1 [ %odd, %header ], [ %odd.updated, %update ]
  %trip.next = add i32 %trip, 1
  %is.last = icmp ugt i32 %trip.next, %lane
  br i1 %is.last, label %end, label %header

end:
  %result = phi i1 [ %odd.updated, %update ], [ %odd.latch, %latch ]
  %number = select i1 %result, i32 9, i32 7
  %at = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %lane
  store i32 %number, ptr addrspace(1) %at
  ret void
}
