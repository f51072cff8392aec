; OpenCL's printf.

@format = private unnamed_addr addrspace(4) constant [25 x i8] c"hello from workgroup %u\0A\00"

declare i32 @printf(ptr addrspace(4), ...)
declare i32 @llvm.amdgcn.workgroup.id.x()

define amdgpu_kernel void @hello() {
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  call i32 (ptr addrspace(4), ...) @printf(ptr addrspace(4) @format, i32 %group)
  ret void
}
