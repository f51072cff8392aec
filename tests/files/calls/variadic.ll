; Further arguments lie at multiples of 4 bytes, whether the callee walks them itself, as clang's code does, or not.
; options: max-vgprs=48 max-sgprs=56
; run: variadic grid=3
; arg: out u64[6] 0x100000107 2 0x100000108 2 0x100000109 2

define internal i64 @sum(i32 %first, ...) noinline {
  %slot = alloca ptr, addrspace(5)
  %other = alloca ptr, addrspace(5)
  %list = addrspacecast ptr addrspace(5) %slot to ptr
  %copy = addrspacecast ptr addrspace(5) %other to ptr
  call void @llvm.va_start.p0(ptr %list)
  %byte = va_arg ptr %list, i8
  call void @llvm.va_copy.p0(ptr %copy, ptr %list)
  %long = va_arg ptr %list, i64
  %at = load ptr, ptr %copy
  %after = getelementptr i8, ptr %at, i32 8
  %int = load i32, ptr %after
  call void @llvm.va_end.p0(ptr %list)
  %a = zext i8 %byte to i32
  %b = add i32 %a, %int
  %c = add i32 %b, %first
  %d = zext i32 %c to i64
  %sum = add i64 %d, %long
  ret i64 %sum
}

define internal double @second(...) {
  %list = alloca ptr, addrspace(5)
  call void @llvm.va_start.p5(ptr addrspace(5) %list)
  %skipped = va_arg ptr addrspace(5) %list, [5 x i8]
  %second = va_arg ptr addrspace(5) %list, double
  ret double %second
}

define amdgpu_kernel void @variadic(ptr addrspace(1) %out) {
  %object = alloca [5 x i8], addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %sum = tail call i64 (i32, ...) @sum(i32 %id, i8 7, i64 4294967296, i32 256)
  %to = getelementptr [2 x i64], ptr addrspace(1) %out, i32 %id
  store i64 %sum, ptr addrspace(1) %to
  %two = call double (...) @second(ptr addrspace(5) byval([5 x i8]) %object, double 2.0)
  %whole = fptoui double %two to i64
  %next = getelementptr i64, ptr addrspace(1) %to, i32 1
  store i64 %whole, ptr addrspace(1) %next
  ret void
}
