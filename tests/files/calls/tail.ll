; A call that all lanes make last takes over its caller's frame.
; golden: gfx900 gfx1100
; expect: gfx1030 has 1 "s_swappc"
; run: count grid=3
; arg: out u32[3] 1500 1502 1504
; arg: u32 1000

define internal i32 @even(i32 inreg %left, i32 %sum) noinline {
entry:
  %ends = icmp eq i32 %left, 0
  br i1 %ends, label %done, label %more
more:
  %less = sub i32 %left, 1
  %next = add i32 %sum, 1
  %result = musttail call i32 @odd(i32 inreg %less, i32 %next)
  ret i32 %result
done:
  ret i32 %sum
}

define internal i32 @odd(i32 inreg %left, i32 %sum) noinline {
  %less = sub i32 %left, 1
  %next = add i32 %sum, 2
  %result = musttail call i32 @even(i32 inreg %less, i32 %next)
  ret i32 %result
}

define amdgpu_kernel void @count(ptr addrspace(1) %out, i32 %steps) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %twice = shl i32 %id, 1
  %result = call i32 @even(i32 inreg %steps, i32 %twice)
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %result, ptr addrspace(1) %to
  ret void
}
