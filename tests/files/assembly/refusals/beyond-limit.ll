; refuse: `v30` is beyond this function's limit of 24 VGPRs
; options: max-vgprs=24
define amdgpu_kernel void @k() {
  call void asm sideeffect "v_mov_b32 v30, 0", "~{v30}"()
  ret void
}
