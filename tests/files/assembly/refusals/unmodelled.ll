; refuse: `s_wakeup`: its waits and hazards are not modelled
define amdgpu_kernel void @k() {
  call void asm sideeffect "s_wakeup", ""()
  ret void
}
