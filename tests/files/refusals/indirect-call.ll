; refuse: indirect call
define amdgpu_kernel void @k(ptr %function) {
  call void %function()
  ret void
}
