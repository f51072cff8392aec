; LDS that the input has laid out stays where it is, and other variables follow it.
; expect: gfx1030 has 72 lds_bytes
; run: k
; arg: out u32[1] 6
target triple = "amdgcn-amd-amdhsa"
@first = internal addrspace(3) global i32 poison, !absolute_symbol !0
@second = internal addrspace(3) global i32 poison, !absolute_symbol !1
@free = internal addrspace(3) global i32 poison

define amdgpu_kernel void @k(ptr addrspace(1) %out) "amdgpu-lds-size"="68" {
  store volatile i32 5, ptr addrspace(3) @first
  store volatile i32 6, ptr addrspace(3) @second
  store volatile i32 7, ptr addrspace(3) @free
  %v = load volatile i32, ptr addrspace(3) inttoptr (i32 64 to ptr addrspace(3))
  store i32 %v, ptr addrspace(1) %out
  ret void
}
!0 = !{i32 0, i32 1}
!1 = !{i32 64, i32 65}
