; With few registers the inputs and the terms of the coordinate are spilled, around an exact region that uses them.
; pixels: main

define amdgpu_ps void @main(i32 inreg %table, ptr addrspace(1) inreg %out, ptr addrspace(4) inreg %in,
    i32 inreg %primitive, float %x, float %y, i32 %pixel) "InitialPSInputAddr"="7" {
entry:
  %image = load <8 x i32>, ptr addrspace(4) %in
  %own = shl i32 %pixel, 2
  %results.at = getelementptr i8, ptr addrspace(4) %in, i32 128
  %results = load <4 x i32>, ptr addrspace(4) %results.at
  %sampler.at = getelementptr i8, ptr addrspace(4) %in, i32 64
  %sampler = load <4 x i32>, ptr addrspace(4) %sampler.at
  %wide = load volatile <28 x i32>, ptr addrspace(1) %out
  %splat.0 = insertelement <28 x i32> poison, i32 %pixel, i32 0
  %splat = shufflevector <28 x i32> %splat.0, <28 x i32> poison, <28 x i32> zeroinitializer
  %terms = xor <28 x i32> %wide, %splat
  %total = call i32 @llvm.vector.reduce.umax.v28i32(<28 x i32> %terms)
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %total, <4 x i32> %results, i32 %own, i32 0, i32 0)
  %last = getelementptr i32, ptr addrspace(1) %out, i32 31
  %zero = load volatile i32, ptr addrspace(1) %last
  %zeros.0 = insertelement <28 x i32> poison, i32 %zero, i32 0
  %zeros = shufflevector <28 x i32> %zeros.0, <28 x i32> poison, <28 x i32> zeroinitializer
  %again = mul <28 x i32> %terms, %zeros
  %none = call i32 @llvm.vector.reduce.umax.v28i32(<28 x i32> %again)
  %shift = uitofp i32 %none to float
  %u = fadd float %x, %shift
  %texel = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %u, float %y,
      <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %texel, float poison, float poison, float poison, i1 true, i1 true)
  ret void
}
