; Stoney counts four registers of data where there are two, so the wave gets all four.
; expect: gfx801 gfx810 gfx900 has 1 "d16"
; expect: gfx810 has 1 "image_store v[2:3]"
; expect: gfx810 has 6 vgprs
; expect: gfx900 has 4 vgprs
define amdgpu_ps void @main(<8 x i32> inreg %image, i32 %x, i32 %y, <4 x half> %texel) {
  call void @llvm.amdgcn.image.store.2d.v4f16.i32(<4 x half> %texel, i32 15, i32 %x, i32 %y, <8 x i32> %image, i32 0, i32 0)
  ret void
}
