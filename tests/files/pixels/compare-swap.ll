; The intrinsics name the new value first, then the expected one. Each first swap succeeds, and the second fails.
; pixels: main

define amdgpu_ps void @main(i32 inreg %table, ptr addrspace(1) inreg %out, ptr addrspace(4) inreg %in,
    i32 inreg %primitive, float %x, float %y, i32 %pixel) "InitialPSInputAddr"="7" {
entry:
  %image = load <8 x i32>, ptr addrspace(4) %in
  %results.at = getelementptr i8, ptr addrspace(4) %in, i32 128
  %results = load <4 x i32>, ptr addrspace(4) %results.at
  %own = shl i32 %pixel, 2
  call i32 @llvm.amdgcn.raw.buffer.atomic.cmpswap.i32(i32 5, i32 0, <4 x i32> %results, i32 %own, i32 0, i32 0)
  call i32 @llvm.amdgcn.raw.buffer.atomic.cmpswap.i32(i32 6, i32 7, <4 x i32> %results, i32 %own, i32 0, i32 0)

  %texel = uitofp i32 %pixel to float
  %bits = bitcast float %texel to i32
  call i32 @llvm.amdgcn.image.atomic.cmpswap.2d.i32.i32(i32 u0x42c80000, i32 %bits, i32 %pixel, i32 0,
      <8 x i32> %image, i32 0, i32 0)
  %old = call i32 @llvm.amdgcn.image.atomic.cmpswap.2d.i32.i32(i32 6, i32 7, i32 %pixel, i32 0,
      <8 x i32> %image, i32 0, i32 0)
  %hundred = bitcast i32 %old to float
  call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %hundred, float poison, float poison, float poison, i1 true, i1 true)
  ret void
}
