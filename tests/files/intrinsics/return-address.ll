; A kernel has no caller, and what it calls is inlined.
; run: k grid=1
; arg: out u64[2] 0 0
target triple = "amdgcn-amd-amdhsa"

define ptr @inner() {
  %address = call ptr @llvm.returnaddress(i32 1)
  ret ptr %address
}

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %own = call ptr @llvm.returnaddress(i32 0)
  store ptr %own, ptr addrspace(1) %out
  %outer = call ptr @inner()
  %second = getelementptr ptr, ptr addrspace(1) %out, i32 1
  store ptr %outer, ptr addrspace(1) %second
  ret void
}
