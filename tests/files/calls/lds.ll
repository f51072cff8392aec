; A variable that a function names has one address in both kernels, and their own variables keep clear of it. Those of
; `first` and `second` overlap, as no kernel reaches both.
; expect: gfx1030 has 144 lds_bytes
; run: one grid=4
; arg: out u32[4] 3213 3212 3211 3210
; run: two grid=4
; arg: out u32[4] 5413 5412 5411 5410

@both = internal addrspace(3) global [4 x i32] poison
@of_first = internal addrspace(3) global [4 x i32] poison
@of_second = internal addrspace(3) global [16 x i32] poison
@own = internal addrspace(3) global [4 x i32] poison

define internal void @put(ptr addrspace(3) %array, i32 %value) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %to = getelementptr i32, ptr addrspace(3) %array, i32 %id
  store i32 %value, ptr addrspace(3) %to
  ret void
}

define internal i32 @get(ptr addrspace(3) %array) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %other = xor i32 %id, 3
  %from = getelementptr i32, ptr addrspace(3) %array, i32 %other
  %value = load i32, ptr addrspace(3) %from
  ret i32 %value
}

define internal void @share() noinline {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %value = add i32 %id, 10
  call void @put(ptr addrspace(3) @both, i32 %value)
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  ret void
}

define internal i32 @first() noinline {
  call void @put(ptr addrspace(3) @of_first, i32 200)
  call void @share()
  %value = call i32 @get(ptr addrspace(3) @of_first)
  ret i32 %value
}

define internal i32 @second() noinline {
  call void @put(ptr addrspace(3) @of_second, i32 400)
  call void @share()
  %value = call i32 @get(ptr addrspace(3) @of_second)
  ret i32 %value
}

define internal void @finish(ptr addrspace(1) %out, i32 %called) {
  %shared = call i32 @get(ptr addrspace(3) @both)
  %own = call i32 @get(ptr addrspace(3) @own)
  %part = add i32 %called, %shared
  %sum = add i32 %part, %own
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %sum, ptr addrspace(1) %to
  ret void
}

define amdgpu_kernel void @one(ptr addrspace(1) %out) {
  call void @put(ptr addrspace(3) @own, i32 3000)
  %called = call i32 @first()
  call void @finish(ptr addrspace(1) %out, i32 %called)
  ret void
}

define amdgpu_kernel void @two(ptr addrspace(1) %out) {
  call void @put(ptr addrspace(3) @own, i32 5000)
  %called = call i32 @second()
  call void @finish(ptr addrspace(1) %out, i32 %called)
  ret void
}
