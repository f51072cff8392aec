; The caller's store is in flight when the callee reaches its barrier. The callee reads LDS directly and through a flat
; pointer, and its own store is in flight when it returns.
;
; run: k grid=130
; arg: out u32[130] range 1000 2

@cells = internal addrspace(3) global [260 x i32] poison

declare void @mirror(ptr addrspace(3), i32)

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(3) @cells, i32 %id
  %value = add i32 %id, 500
  store i32 %value, ptr addrspace(3) %own
  call void @mirror(ptr addrspace(3) @cells, i32 %id)
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %index = sub i32 259, %id
  %from = getelementptr i32, ptr addrspace(3) @cells, i32 %index
  %result = load i32, ptr addrspace(3) %from
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %result, ptr addrspace(1) %to
  ret void
}

; second half

define void @mirror(ptr addrspace(3) %cells, i32 %id) {
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %index = sub i32 129, %id
  %from = getelementptr i32, ptr addrspace(3) %cells, i32 %index
  %direct = load i32, ptr addrspace(3) %from
  %flat = addrspacecast ptr addrspace(3) %from to ptr
  %again = call i32 @read(ptr %flat)
  %sum = add i32 %direct, %again
  %later = add i32 %id, 130
  %to = getelementptr i32, ptr addrspace(3) %cells, i32 %later
  store i32 %sum, ptr addrspace(3) %to
  ret void
}

define i32 @read(ptr %from) noinline {
  %value = load i32, ptr %from
  ret i32 %value
}
