; On gfx6 a store has glc if it may write part of a dword: the byte, the texel and the formatted element, but not the dword.
; expect: gfx600 has 3 "glc"
; expect: gfx700 has no "glc"
define amdgpu_cs void @main(<8 x i32> inreg %image, <4 x i32> inreg %buffer, i32 %x, float %value, ptr addrspace(1) %out) {
  %byte = trunc i32 %x to i8
  store i8 %byte, ptr addrspace(1) %out
  call void @llvm.amdgcn.image.store.1d.f32.i32(float %value, i32 1, i32 %x, <8 x i32> %image, i32 0, i32 0)
  call void @llvm.amdgcn.struct.buffer.store.format.f32(float %value, <4 x i32> %buffer, i32 %x, i32 0, i32 0, i32 0)
  call void @llvm.amdgcn.raw.buffer.store.f32(float %value, <4 x i32> %buffer, i32 %x, i32 0, i32 0)
  ret void
}
