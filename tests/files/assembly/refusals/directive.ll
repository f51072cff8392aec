; refuse: the directive `.long` is not supported
define amdgpu_kernel void @k() {
  call void asm sideeffect ".long 0", ""()
  ret void
}
