; A loop with a conditional update and a break in its middle. The header, the latch and the exit all carry one
; variable, so it lives in one register and is never copied: the only moves are its start and a load's offset.
; golden: gfx1030 after structurize
; golden: gfx1030 after masks
; golden: gfx900 gfx1030
; expect: gfx1030 has at most 2 "v_mov_b32"
; run: sum_until grid=6
; arg: out u32[6] 0 1 11 111 111 111
; arg: in u32[5] 1 10 100 1000 10000

define amdgpu_kernel void @sum_until(ptr addrspace(1) %out, ptr addrspace(1) %terms) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %header

header:
  %sum = phi i32 [ 0, %entry ], [ %sum.latch, %latch ]
  %trip = phi i32 [ 0, %entry ], [ %trip.next, %latch ]
  %adds = icmp ult i32 %trip, %lane
  br i1 %adds, label %update, label %latch

update:
  %term.at = getelementptr inbounds i32, ptr addrspace(1) %terms, i32 %trip
  %term = load i32, ptr addrspace(1) %term.at
  %sum.updated = add i32 %sum, %term
  %is.enough = icmp ugt i32 %sum.updated, 100
  br i1 %is.enough, label %end, label %latch

latch:
  %sum.latch = phi i32 [ %sum, %header ], [ %sum.updated, %update ]
  %trip.next = add i32 %trip, 1
  %is.last = icmp ugt i32 %trip.next, %lane
  br i1 %is.last, label %end, label %header

end:
  %result = phi i32 [ %sum.updated, %update ], [ %sum.latch, %latch ]
  %at = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %lane
  store i32 %result, ptr addrspace(1) %at
  ret void
}
