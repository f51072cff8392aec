; refuse: the label `elsewhere` is not in this block
define amdgpu_kernel void @k() {
  call void asm sideeffect "elsewhere:", ""()
  call void asm sideeffect "s_branch elsewhere", ""()
  ret void
}
