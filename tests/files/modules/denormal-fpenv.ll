; The denormal attribute of LLVM 23 and later.
; run: k
; arg: out u32[1] 0
; arg: u32 3
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out, float %tiny) #0 {
  %r = fmul float %tiny, 2.0
  store float %r, ptr addrspace(1) %out
  ret void
}
attributes #0 = { nounwind denormal_fpenv(float: preservesign) }
