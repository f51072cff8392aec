; refuse: it leaves EXEC changed
define amdgpu_kernel void @k() {
  call void asm sideeffect "s_mov_b32 exec_lo, 1", ""()
  ret void
}
