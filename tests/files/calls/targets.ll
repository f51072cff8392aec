; A target from a table differs by lane. One that is known is called directly, and then inlined.
; options: max-vgprs=48 max-sgprs=56
; expect: gfx1030 has 2 "s_swappc"
; run: by_lane grid=5
; arg: out u32[5] 0 101 4 103 8
; run: known grid=3
; arg: out u32[3] 100 102 104
; run: other_type grid=3
; arg: out u32[3] 0 2 4

@table = internal addrspace(4) constant [2 x ptr] [ptr @twice, ptr @renamed]
@renamed = internal alias i32 (i32), ptr @plus_100

define internal i32 @twice(i32 %x) {
  %y = shl i32 %x, 1
  ret i32 %y
}

define internal i32 @plus_100(i32 %x) {
  %y = add i32 %x, 100
  ret i32 %y
}

define internal i32 @apply(ptr %function, i32 %x) {
  %y = musttail call i32 @dispatch(ptr %function, i32 %x)
  ret i32 %y
}

define internal i32 @dispatch(ptr %function, i32 %x) {
  %y = tail call i32 %function(i32 %x)
  ret i32 %y
}

define internal void @put(ptr addrspace(1) %out, i32 %value) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %value, ptr addrspace(1) %to
  ret void
}

define amdgpu_kernel void @by_lane(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %which = and i32 %id, 1
  %entry = getelementptr ptr, ptr addrspace(4) @table, i32 %which
  %function = load ptr, ptr addrspace(4) %entry
  %y = call i32 @apply(ptr %function, i32 %id)
  call void @put(ptr addrspace(1) %out, i32 %y)
  ret void
}

define amdgpu_kernel void @known(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x = call i32 @apply(ptr @twice, i32 %id)
  %function = load ptr, ptr addrspace(4) getelementptr (ptr, ptr addrspace(4) @table, i32 1)
  %y = call i32 @apply(ptr %function, i32 %x)
  call void @put(ptr addrspace(1) %out, i32 %y)
  ret void
}

define internal float @as_float(i32 %x) noinline {
  %y = shl i32 %x, 1
  %f = bitcast i32 %y to float
  ret float %f
}

define amdgpu_kernel void @other_type(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @as_float(i32 %id)
  call void @put(ptr addrspace(1) %out, i32 %y)
  ret void
}
