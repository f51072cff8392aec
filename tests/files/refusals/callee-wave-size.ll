; The callee's ballots were written for another wave size than its kernel has.
; refuse: different wave sizes
target triple = "amdgcn-amd-amdhsa"
define i32 @lanes() "target-features"="+wavefrontsize64" {
  %lanes = call i32 @llvm.amdgcn.wavefrontsize()
  ret i32 %lanes
}
define amdgpu_kernel void @k(ptr addrspace(1) %out) "target-features"="+wavefrontsize32" {
  %lanes = call i32 @lanes()
  store i32 %lanes, ptr addrspace(1) %out
  ret void
}
