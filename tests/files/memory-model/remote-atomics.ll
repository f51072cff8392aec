; PCIe carries only add, swap and compare-and-swap. Another atomic is a loop, unless its memory is not across PCIe.
; expect: gfx803 gfx900 gfx1010 gfx1030 gfx1100 gfx1201 has 1 "_atomic_cmpswap"
; expect: gfx803 gfx900 gfx1010 gfx1030 gfx1100 gfx1201 has no "_atomic_or"
; expect: gfx803 gfx900 gfx1010 gfx1030 gfx1100 gfx1201 has 1 "_atomic_add"
; expect: gfx803 gfx900 gfx1010 gfx1030 gfx1100 gfx1201 has 1 "_atomic_xor"
; expect: gfx803 gfx900 gfx1010 gfx1030 gfx1100 gfx1201 has 1 "_atomic_and"
; run: k grid=3
; arg: inout u32[4] 1 1 1 7 -> 7 19 7 6
; arg: u32 6
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %host, i32 %bits) {
  %second = getelementptr i32, ptr addrspace(1) %host, i32 1
  %third = getelementptr i32, ptr addrspace(1) %host, i32 2
  %fourth = getelementptr i32, ptr addrspace(1) %host, i32 3
  atomicrmw or ptr addrspace(1) %host, i32 %bits monotonic
  atomicrmw add ptr addrspace(1) %second, i32 %bits monotonic
  atomicrmw xor ptr addrspace(1) %third, i32 %bits monotonic, !amdgpu.no.remote.memory !0
  atomicrmw and ptr addrspace(1) %fourth, i32 %bits monotonic, !amdgpu.no.fine.grained.memory !0
  ret void
}
!0 = !{}
