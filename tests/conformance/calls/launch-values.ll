; Only the innermost callee reads the launch, so each call before it must pass the values on: a direct one, a tail call,
; and an indirect one back into the first half. It stores each work-item's number in the grid.
;
; run: k grid=6,4,6 group=3,2,2
; arg: out u32[144] range 0 1

declare void @first(ptr addrspace(1), ptr)

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  call void @first(ptr addrspace(1) %out, ptr @in_grid)
  ret void
}

define i32 @in_grid(i32 %axis, i32 %local, i32 %group) noinline {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %sizes = getelementptr i8, ptr addrspace(4) %hidden, i32 12
  %at = getelementptr i16, ptr addrspace(4) %sizes, i32 %axis
  %narrow = load i16, ptr addrspace(4) %at
  %size = zext i16 %narrow to i32
  %start = mul i32 %group, %size
  %id = add i32 %start, %local
  ret i32 %id
}

; second half

define void @first(ptr addrspace(1) %out, ptr %in_grid) {
  tail call void @second(ptr addrspace(1) %out, ptr %in_grid)
  ret void
}

define internal void @second(ptr addrspace(1) %out, ptr %in_grid) noinline {
  %local.x = call i32 @llvm.amdgcn.workitem.id.x()
  %group.x = call i32 @llvm.amdgcn.workgroup.id.x()
  %x = call i32 %in_grid(i32 0, i32 %local.x, i32 %group.x)
  %local.y = call i32 @llvm.amdgcn.workitem.id.y()
  %group.y = call i32 @llvm.amdgcn.workgroup.id.y()
  %y = call i32 %in_grid(i32 1, i32 %local.y, i32 %group.y)
  %local.z = call i32 @llvm.amdgcn.workitem.id.z()
  %group.z = call i32 @llvm.amdgcn.workgroup.id.z()
  %z = call i32 %in_grid(i32 2, i32 %local.z, i32 %group.z)
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %grid = getelementptr i8, ptr addrspace(4) %packet, i32 12
  %extent = load <2 x i32>, ptr addrspace(4) %grid, align 4
  %width = extractelement <2 x i32> %extent, i32 0
  %height = extractelement <2 x i32> %extent, i32 1
  %plane = mul i32 %z, %height
  %row = add i32 %plane, %y
  %start = mul i32 %row, %width
  %number = add i32 %start, %x
  %dispatch = call i64 @llvm.amdgcn.dispatch.id()
  %zero = trunc i64 %dispatch to i32
  %value = add i32 %number, %zero
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %number
  store i32 %value, ptr addrspace(1) %to
  ret void
}
