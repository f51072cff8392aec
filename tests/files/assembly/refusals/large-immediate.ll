; refuse: operand 0 is out of range for its constraint
define amdgpu_kernel void @k() {
  call void asm sideeffect "s_nop $0", "I"(i32 65)
  ret void
}
