; A pointer's address is all of it, but only the offset of a buffer pointer. Comments may be written as in C.
; run: k
; arg: out u32[2] 12 4
/* A comment over
   two lines, with a { that opens nothing */
target triple = "amdgcn-amd-amdhsa"
module asm ""
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %resource = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %out, i16 0, i64 16, i32 0)
  %buffer = addrspacecast ptr addrspace(8) %resource to ptr addrspace(7)
  %inside = getelementptr i8, ptr addrspace(7) %buffer, i32 /* bytes; } */ 12
  %offset = ptrtoaddr ptr addrspace(7) %inside to i32
  store i32 %offset, ptr addrspace(1) %out
  %next = getelementptr i32, ptr addrspace(1) %out, i32 1
  %first = ptrtoaddr ptr addrspace(1) %out to i64
  %second = ptrtoaddr ptr addrspace(1) %next to i64
  %distance = sub i64 %second, %first
  %low = trunc i64 %distance to i32
  store i32 %low, ptr addrspace(1) %next
  ret void
}
