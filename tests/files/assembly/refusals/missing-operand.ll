; refuse: `$1` is no operand
define amdgpu_kernel void @k() {
  call void asm sideeffect "s_nop $1", "n"(i32 1)
  ret void
}
