; refuse: its waits and hazards are not modelled
define amdgpu_kernel void @k() {
  call void asm sideeffect "s_setkill 1", ""()
  ret void
}
