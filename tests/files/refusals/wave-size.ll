; A ballot of 32 lanes would lose half of a wave of 64.
; targets: gfx900 gfx1030:wave64
; refuse: made for wave32
define amdgpu_kernel void @k(ptr addrspace(1) %out) "target-features"="+wavefrontsize32" {
  %mask = call i32 @llvm.amdgcn.ballot.i32(i1 true)
  store i32 %mask, ptr addrspace(1) %out
  ret void
}
