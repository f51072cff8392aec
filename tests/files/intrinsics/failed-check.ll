; What clang writes for `-ftrapv`.
; expect: gfx1030 has 1 "s_trap 2"
define amdgpu_kernel void @k() {
  call void @llvm.ubsantrap(i8 0)
  unreachable
}
