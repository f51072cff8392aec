; On RDNA 1 an image instruction with separate addresses does not directly follow `v_writelane_b32`.
; golden: gfx1010
; expect: gfx1010 gfx1011 gfx1012 gfx1010:wave64 has 1 "s_nop 0"
; expect: gfx1030 has no "s_nop"
declare <4 x float> @llvm.amdgcn.image.load.3d.v4f32.i32(i32, i32, i32, i32, <8 x i32>, i32, i32)
declare i32 @llvm.amdgcn.writelane.i32(i32, i32, i32)
define amdgpu_cs void @main(<8 x i32> inreg %image, i32 inreg %s, i32 %x, i32 %y, i32 %z, ptr addrspace(1) %out) {
  %w = call i32 @llvm.amdgcn.writelane.i32(i32 %s, i32 3, i32 %x)
  %t = call <4 x float> @llvm.amdgcn.image.load.3d.v4f32.i32(i32 15, i32 %z, i32 %y, i32 %w, <8 x i32> %image, i32 0, i32 0)
  store <4 x float> %t, ptr addrspace(1) %out
  ret void
}
