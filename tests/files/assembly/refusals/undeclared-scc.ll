; refuse: it reads `scc`, which is not an input
define amdgpu_kernel void @k() {
  %r = call i32 asm sideeffect "s_cselect_b32 $0, 1, 0", "=s"()
  ret void
}
