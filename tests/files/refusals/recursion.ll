; refuse: recursion
define void @ping(ptr addrspace(1) %out) {
  call void @pong(ptr addrspace(1) %out)
  ret void
}

define void @pong(ptr addrspace(1) %out) {
  store volatile i32 1, ptr addrspace(1) %out
  call void @ping(ptr addrspace(1) %out)
  ret void
}

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  call void @ping(ptr addrspace(1) %out)
  ret void
}
