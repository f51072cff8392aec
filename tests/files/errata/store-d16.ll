; Stoney would count four registers of data, and there are two.
; refuse: has no such image store
; targets: gfx810
; expect: gfx801 gfx900 has 1 "d16"
define amdgpu_ps void @main(<8 x i32> inreg %image, i32 %x, <4 x half> %texel) {
  call void @llvm.amdgcn.image.store.1d.v4f16.i32(<4 x half> %texel, i32 15, i32 %x, <8 x i32> %image, i32 0, i32 0)
  ret void
}
