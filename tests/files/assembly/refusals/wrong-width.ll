; refuse: operand 0 has 64 bits, which do not fit `v4`
define amdgpu_kernel void @k() {
  call void asm sideeffect "", "{v4}"(i64 1)
  ret void
}
