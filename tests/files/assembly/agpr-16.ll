; The register `a16` has the name of a modifier.
; targets: gfx908 gfx942
; options: max-vgprs=64
; run: through grid=1
; arg: out u32[1] 7
define amdgpu_kernel void @through(ptr addrspace(1) %out) {
  %value = call i32 asm "v_accvgpr_write_b32 a16, 7\0Av_accvgpr_read_b32 $0, a16", "=v,~{a16}"()
  store i32 %value, ptr addrspace(1) %out
  ret void
}
