; Each type is within its limit, but the product would take millions of instructions.
; refuse: that wide vectors and integers expand to exceeds the limit of 250000
; targets: gfx1030
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %p) {
  %a = load volatile <1024 x i1024>, ptr addrspace(1) %p
  %b = load volatile <1024 x i1024>, ptr addrspace(1) %p
  %c = mul <1024 x i1024> %a, %b
  store <1024 x i1024> %c, ptr addrspace(1) %p
  ret void
}
