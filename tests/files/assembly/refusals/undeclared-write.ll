; refuse: `v_mov_b32 v0, 1`: it writes `v0`, which is neither an output nor a clobber
define amdgpu_kernel void @k() {
  %r = call i32 asm sideeffect "v_mov_b32 $0, 0\0Av_mov_b32 v0, 1", "=v"()
  ret void
}
