; Uniform values that come out of float arithmetic serve as an address, a loop's bound and a 64-bit addend.
; golden: gfx900 gfx1030
; run: scale grid=4
; arg: out u64[4] 4294967346 4294967347 4294967348 4294967349
; arg: in u32[4] 5 6 7 8
; arg: f32 1.5

define amdgpu_kernel void @scale(ptr addrspace(1) %out, ptr addrspace(4) %table, float %factor) {
entry:
  %twice = fmul float %factor, 2.0
  %index = fptoui float %twice to i32
  %entry.at = getelementptr i32, ptr addrspace(4) %table, i32 %index
  %step = load i32, ptr addrspace(4) %entry.at
  %square = fmul float %twice, %twice
  %start = fptoui float %square to i32
  br label %loop

loop:
  %sum = phi i32 [ %start, %entry ], [ %sum.next, %loop ]
  %trip = phi i32 [ 0, %entry ], [ %trip.next, %loop ]
  %doubled = shl i32 %step, 1
  %sum.next = add i32 %sum, %doubled
  %trip.next = add i32 %trip, 1
  %again = icmp ult i32 %trip.next, %index
  br i1 %again, label %loop, label %end

end:
  %wide = zext i32 %sum.next to i64
  %carried = add i64 %wide, 4294967289
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %lane.wide = zext i32 %lane to i64
  %result = add i64 %carried, %lane.wide
  %at = getelementptr i64, ptr addrspace(1) %out, i32 %lane
  store i64 %result, ptr addrspace(1) %at
  ret void
}
