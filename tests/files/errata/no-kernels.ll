; GCN 1 has no HSA.
; refuse: has no HSA, so it runs shaders but no kernels
; targets: gfx600 gfx601 gfx602

target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  store i32 1, ptr addrspace(1) %out
  ret void
}
