; refuse: it reads `m0`, which is not an input
define amdgpu_kernel void @k() {
  call void asm sideeffect "s_mov_b32 m0, 1", "~{m0}"()
  call void @llvm.amdgcn.s.sendmsg(i32 1, i32 2)
  %r = call i32 asm sideeffect "s_mov_b32 $0, m0", "=s"()
  ret void
}
