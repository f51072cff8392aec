; Each quad picks its own image, and each lane its own buffer. The index is used again after the loops.
; golden: gfx1030
; resume: gfx1030
; pixels: main

define amdgpu_ps void @main(i32 inreg %table, ptr addrspace(1) inreg %out, ptr addrspace(4) inreg %in,
    i32 inreg %primitive, float %x, float %y, i32 %pixel) "InitialPSInputAddr"="7" {
entry:
  %own = shl i32 %pixel, 2
  %results.at = getelementptr i8, ptr addrspace(4) %in, i32 128
  %results = load <4 x i32>, ptr addrspace(4) %results.at
  %sampler.at = getelementptr i8, ptr addrspace(4) %in, i32 64
  %sampler = load <4 x i32>, ptr addrspace(4) %sampler.at
  %quad = lshr i32 %pixel, 2
  %which = and i32 %quad, 1
  %image.at = getelementptr <8 x i32>, ptr addrspace(4) %in, i32 %which
  %image = load <8 x i32>, ptr addrspace(4) %image.at
  %texel = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %x, float %y,
      <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %column = and i32 %pixel, 1
  %buffers = getelementptr i8, ptr addrspace(4) %in, i32 96
  %buffer.at = getelementptr <4 x i32>, ptr addrspace(4) %buffers, i32 %column
  %buffer = load <4 x i32>, ptr addrspace(4) %buffer.at
  %offset = shl i32 %quad, 2
  %loaded = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> %buffer, i32 %offset, i32 0, i32 0)
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %which, <4 x i32> %results, i32 %own, i32 0, i32 0)
  %sum = fadd float %texel, %loaded
  call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %sum, float poison, float poison, float poison, i1 true, i1 true)
  ret void
}
