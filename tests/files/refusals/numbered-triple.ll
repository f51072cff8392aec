; The triple says which processor the IR was made for.
; targets: gfx1030 gfx1201
; refuse: made for gfx1100
target triple = "amdgpu11.00-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %o) {
  store i32 1, ptr addrspace(1) %o
  ret void
}
