; refuse: a branch must lead to a label
define amdgpu_kernel void @k() {
  call void asm sideeffect "s_branch 1", ""()
  ret void
}
