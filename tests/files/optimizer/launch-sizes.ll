; The size of a workgroup, as the device library reads it: the last one may be partial.

; run: partial grid=10 group=4
; arg: out u32[3] 4 4 2
; run: uniform grid=12 group=4
; arg: out u32[3] 4 4 4
; run: required grid=8,2 group=4,2
; arg: out u32[2] 4 4
; run: required_partial grid=7,2 group=4,2
; arg: out u32[2] 4 3

; Only the function and the kernels with partial workgroups choose, and `required` reads no hidden argument.
; expect: gfx1030 after inline,simplify,dead-code has 3 "select"
; expect: gfx1030 after inline,simplify,dead-code has 4 "hidden_arg_ptr"
; expect: all has no "load_u"

define internal void @store_size(ptr addrspace(1) %out) alwaysinline {
  %id = call i32 @llvm.amdgcn.workgroup.id.x()
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %count = load i32, ptr addrspace(4) %hidden
  %is_whole = icmp ult i32 %id, %count
  %offset = select i1 %is_whole, i64 12, i64 18
  %size.at = getelementptr inbounds i8, ptr addrspace(4) %hidden, i64 %offset
  %size = load i16, ptr addrspace(4) %size.at
  %wide = zext i16 %size to i32
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %wide, ptr addrspace(1) %at
  ret void
}

define amdgpu_kernel void @partial(ptr addrspace(1) %out) {
  call void @store_size(ptr addrspace(1) %out)
  ret void
}

define amdgpu_kernel void @uniform(ptr addrspace(1) %out) "uniform-work-group-size"="true" {
  call void @store_size(ptr addrspace(1) %out)
  ret void
}

define amdgpu_kernel void @required(ptr addrspace(1) %out) "uniform-work-group-size"="true" !reqd_work_group_size !0 {
  call void @store_size(ptr addrspace(1) %out)
  ret void
}

define amdgpu_kernel void @required_partial(ptr addrspace(1) %out) !reqd_work_group_size !0 {
  call void @store_size(ptr addrspace(1) %out)
  ret void
}

!0 = !{i32 4, i32 2, i32 1}
