; The triple of LLVM 23 and later, which names the processor.
; targets: gfx1100 gfx1151
; run: k
; arg: out u32[1] 1
target triple = "amdgpu11.00-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %o) {
  store i32 1, ptr addrspace(1) %o
  ret void
}
