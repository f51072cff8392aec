; A descriptor with constants is put together once, before the loop. The loop counts in bytes.
; targets: gfx1100 gfx1201
; golden: gfx1201
; expect: gfx1100 gfx1201 has 1 "0x31027000"

define amdgpu_kernel void @sum(ptr addrspace(1) %data, i32 %trips) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %own = shl i32 %lane, 2
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %data, i16 0, i64 64, i32 822243328)
  br label %loop
loop:
  %left = phi i32 [ %trips, %entry ], [ %fewer, %loop ]
  %row = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %more, %loop ]
  %bytes = shl i32 %row, 4
  %at = add i32 %bytes, %own
  %value = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 %at, i32 0, i32 0)
  %more = add i32 %sum, %value
  %next = add i32 %row, 1
  %fewer = sub i32 %left, 1
  %again = icmp ne i32 %fewer, 0
  br i1 %again, label %loop, label %done
done:
  call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 %more, ptr addrspace(8) %buffer, i32 %own, i32 0, i32 0)
  ret void
}
