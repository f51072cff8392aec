; refuse: a jump or a call out of the block
define amdgpu_kernel void @k() {
  call void asm sideeffect "s_setpc_b64 $0", "s"(i64 0)
  ret void
}
