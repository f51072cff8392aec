; The halves of one register as two inputs, and a result in a high half.
; targets: gfx1100 gfx1100:wave64
; run: k
; arg: out f16[1] 7
; arg: f16 5
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out, half %x) {
  %sum = call half asm "v_add_f16 $0, $1, $2", "={v1.h},{v0.l},{v0.h}"(half %x, half 2.0)
  store half %sum, ptr addrspace(1) %out
  ret void
}
