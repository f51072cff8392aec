; A function puts back the AGPRs from a32 on, and its kernel has room for them.
; targets: gfx90a gfx942
; options: max-vgprs=96 max-sgprs=56
; expect: gfx90a gfx942 has at least 34 agprs
; run: k grid=1
; arg: out u32[1] 6
target triple = "amdgcn-amd-amdhsa"
define internal void @overwrite() noinline {
  call void asm sideeffect "v_accvgpr_write_b32 a32, 0\0Av_accvgpr_write_b32 a33, 0", "~{a32},~{a33}"()
  ret void
}
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  call void asm sideeffect "v_accvgpr_write_b32 a32, 6", "~{a32}"()
  call void @overwrite()
  %kept = call i32 asm sideeffect "v_accvgpr_read_b32 $0, a32", "=v,~{a32}"()
  store i32 %kept, ptr addrspace(1) %out
  ret void
}
