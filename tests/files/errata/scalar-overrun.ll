; On Vega a scalar load of three dwords is not rounded up, since the fourth may lie beyond the buffer.
; expect: gfx900 gfx902 gfx904 gfx906 has no "s_buffer_load_dwordx4"
; expect: gfx909 gfx90c gfx1030 has 1 "s_buffer_load_dwordx4"
declare <3 x i32> @llvm.amdgcn.s.buffer.load.v3i32(<4 x i32>, i32, i32)
define amdgpu_cs void @main(<4 x i32> inreg %buffer, ptr addrspace(1) %out) {
  %value = call <3 x i32> @llvm.amdgcn.s.buffer.load.v3i32(<4 x i32> %buffer, i32 0, i32 0)
  store <3 x i32> %value, ptr addrspace(1) %out
  ret void
}
