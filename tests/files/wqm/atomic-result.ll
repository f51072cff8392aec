; Only covered pixels count. Helper lanes never get the result, so they must not load through it.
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
  %before = call i32 @llvm.amdgcn.raw.buffer.atomic.add.i32(i32 1, <4 x i32> %results, i32 64, i32 0, i32 0)
  %old = call i32 @llvm.amdgcn.raw.buffer.atomic.add.i32(i32 5, <4 x i32> %results, i32 %own, i32 0, i32 0)
  %u = fmul float %x, 2.0
  %first = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %u, float %y,
      <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %same.index = add i32 %pixel, %old
  %same = getelementptr i32, ptr addrspace(1) %out, i32 %same.index
  %five = load volatile i32, ptr addrspace(1) %same
  %v = fmul float %first, 0x3F30000000000000
  %second = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %x, float %v,
      <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %offset = uitofp i32 %five to float
  %sum = fadd float %second, %offset
  call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %sum, float poison, float poison, float poison, i1 true, i1 true)
  ret void
}
