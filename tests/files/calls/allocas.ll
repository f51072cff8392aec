; An inlined function gives its stack back: 200 trips of 256 bytes would exceed the stack. An alloca in a loop is new on
; each trip.
; expect: gfx1030 has no "s_swappc"
; options: max-sgprs=56
; run: restored grid=3
; arg: out u32[3] 19900*3
; arg: u32 64
; run: chained grid=2
; arg: out u32[2] 3 3
; arg: u32 4

define internal i32 @through_stack(i32 %count, i32 %value) {
  %array = alloca i32, i32 %count, align 16, addrspace(5)
  %index = sub i32 %count, 1
  %last = getelementptr i32, ptr addrspace(5) %array, i32 %index
  store volatile i32 %value, ptr addrspace(5) %last
  %back = load volatile i32, ptr addrspace(5) %last
  ret i32 %back
}

define amdgpu_kernel void @restored(ptr addrspace(1) %out, i32 %count) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = add i32 %count, %id
  br label %loop
loop:
  %trip = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %total, %loop ]
  %term = call i32 @through_stack(i32 %own, i32 %trip)
  %mark = call ptr addrspace(5) @llvm.stacksave.p5()
  %unused = alloca i8, i32 %own, addrspace(5)
  store volatile i8 0, ptr addrspace(5) %unused
  call void @llvm.stackrestore.p5(ptr addrspace(5) %mark)
  %total = add i32 %sum, %term
  %next = add i32 %trip, 1
  %again = icmp ult i32 %next, 200
  br i1 %again, label %loop, label %done
done:
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %total, ptr addrspace(1) %to
  ret void
}

define amdgpu_kernel void @chained(ptr addrspace(1) %out, i32 %trips) {
entry:
  br label %loop
loop:
  %trip = phi i32 [ 1, %entry ], [ %next, %loop ]
  %before = phi ptr addrspace(5) [ poison, %entry ], [ %node, %loop ]
  %node = alloca i32, addrspace(5)
  store i32 %trip, ptr addrspace(5) %node
  %next = add i32 %trip, 1
  %again = icmp ule i32 %next, %trips
  br i1 %again, label %loop, label %done
done:
  %earlier = load i32, ptr addrspace(5) %before
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %earlier, ptr addrspace(1) %to
  ret void
}
