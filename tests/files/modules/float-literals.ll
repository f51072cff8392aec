; The float literals of LLVM 23 and later.
; run: k
; arg: out u32[2] 0xff800000 0x3fc00000
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %o) {
  store <2 x float> <float -inf, float f0x3FC00000>, ptr addrspace(1) %o
  ret void
}
