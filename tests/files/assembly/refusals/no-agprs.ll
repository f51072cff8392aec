; refuse: operand 0 must be in AGPRs, which gfx900 lacks
; targets: gfx900
define amdgpu_kernel void @k() {
  call void asm sideeffect "; $0", "a"(i32 1)
  ret void
}
