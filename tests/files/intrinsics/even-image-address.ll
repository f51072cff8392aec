; From gfx90a on an image's address is aligned as a pair, even if it is one dword.
; expect: gfx90a has 1 "image_load"
; expect: gfx90a has no ", v1, s["
define amdgpu_kernel void @copy(<8 x i32> %image) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %from = add i32 %lane, 3
  %texel = call float @llvm.amdgcn.image.load.1d.f32.i32(i32 1, i32 %from, <8 x i32> %image, i32 0, i32 0)
  call void @llvm.amdgcn.image.store.1d.f32.i32(float %texel, i32 1, i32 %lane, <8 x i32> %image, i32 0, i32 0)
  ret void
}
