; Frames whose saves lie beyond any immediate offset, variables that need more alignment than the stack has, and a
; variable of any size that a waiting lane keeps while others call.
; resume: gfx900 gfx1201
; run: large grid=3
; arg: out u32[3] 0 3 9
; run: aligned grid=2
; arg: out u32[2] 0 0
; run: uneven grid=4
; arg: out u32[4] 1000 1 1002 6

define internal i32 @deep(i32 %n) {
entry:
  %room = alloca [1100 x i32], addrspace(5)
  %index = mul i32 %n, 500
  %place = getelementptr i32, ptr addrspace(5) %room, i32 %index
  store volatile i32 %n, ptr addrspace(5) %place
  %ends = icmp eq i32 %n, 0
  br i1 %ends, label %done, label %more
more:
  %less = sub i32 %n, 1
  %below = call i32 @deep(i32 %less)
  %own = load volatile i32, ptr addrspace(5) %place
  %thrice = mul i32 %own, 3
  %sum = add i32 %below, %thrice
  br label %done
done:
  %result = phi i32 [ 0, %entry ], [ %sum, %more ]
  ret i32 %result
}

define amdgpu_kernel void @large(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %result = call i32 @deep(i32 %id)
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %result, ptr addrspace(1) %to
  ret void
}

define internal i32 @misalignment(ptr addrspace(5) %other) noinline {
  %own = alloca i32, align 256, addrspace(5)
  store volatile ptr addrspace(5) %own, ptr addrspace(5) %other
  %address = load volatile i32, ptr addrspace(5) %other
  %low = and i32 %address, 255
  ret i32 %low
}

define amdgpu_kernel void @aligned(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %first = alloca i32, addrspace(5)
  %result = call i32 @misalignment(ptr addrspace(5) %first)
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %result, ptr addrspace(1) %to
  ret void
}

define internal i32 @triangle(i32 %n) {
entry:
  %ends = icmp eq i32 %n, 0
  br i1 %ends, label %done, label %more
more:
  %less = sub i32 %n, 1
  %below = call i32 @triangle(i32 %less)
  %sum = add i32 %below, %n
  br label %done
done:
  %result = phi i32 [ 0, %entry ], [ %sum, %more ]
  ret i32 %result
}

define amdgpu_kernel void @uneven(ptr addrspace(1) %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %odd = trunc i32 %id to i1
  %mark = call ptr addrspace(5) @llvm.stacksave.p5()
  %count = add i32 %id, 1
  %array = alloca i32, i32 %count, addrspace(5)
  %value = add i32 %id, 1000
  store volatile i32 %value, ptr addrspace(5) %array
  br i1 %odd, label %call, label %join
call:
  call void @llvm.stackrestore.p5(ptr addrspace(5) %mark)
  %sum = call i32 @triangle(i32 %id)
  br label %join
join:
  %called = phi i32 [ 0, %entry ], [ %sum, %call ]
  %even = call i1 @llvm.amdgcn.inverse.ballot.i64(i64 5)
  br i1 %even, label %read, label %done
read:
  %kept = load volatile i32, ptr addrspace(5) %array
  br label %done
done:
  %result = phi i32 [ %called, %join ], [ %kept, %read ]
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %result, ptr addrspace(1) %to
  ret void
}
