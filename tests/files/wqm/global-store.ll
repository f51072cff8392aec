; Helper lanes must not store through a pointer either.
; pixels: main

define amdgpu_ps void @main(i32 inreg %table, ptr addrspace(1) inreg %out, ptr addrspace(4) inreg %in,
    i32 inreg %primitive, float %x, float %y, i32 %pixel) "InitialPSInputAddr"="7" {
entry:
  %image = load <8 x i32>, ptr addrspace(4) %in
  %own = getelementptr i32, ptr addrspace(1) %out, i32 %pixel
  %sampler.at = getelementptr i8, ptr addrspace(4) %in, i32 64
  %sampler = load <4 x i32>, ptr addrspace(4) %sampler.at
  %u = fmul float %x, 2.0
  %first = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %u, float %y,
      <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %second = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %y, float %x,
      <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %sum = fadd float %first, %second
  store i32 7, ptr addrspace(1) %own
  call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %sum, float poison, float poison, float poison, i1 true, i1 true)
  ret void
}
