; CDNA has no graphics.
; refuse: has no graphics, so it runs HSA kernels but not the shader `main`
; targets: gfx908 gfx90a gfx942 gfx950 gfx9-4-generic

define amdgpu_ps float @main(float %x) {
  ret float %x
}
