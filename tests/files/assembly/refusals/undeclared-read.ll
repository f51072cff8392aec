; refuse: it reads `s2`, which is not an input
define amdgpu_kernel void @k() {
  %r = call i32 asm sideeffect "s_mov_b32 $0, s2", "=s"()
  ret void
}
