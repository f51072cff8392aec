; The counter has 64 bits on gfx12, whose high half is read before and after the low one, and 20 on gfx11.
; expect: gfx1201 has 2 "hwreg(30, 0, 32)"
; expect: gfx1201 has 1 "hwreg(29, 0, 32)"
; expect: gfx1100 has 1 "hwreg(29, 0, 20)"
; expect: gfx803 gfx900 gfx1010 gfx1030 has 1 "s_memtime"
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %time = call i64 @llvm.readcyclecounter()
  store i64 %time, ptr addrspace(1) %out
  ret void
}
