; An alpha test: the sample needs helpers, and nothing after the kill does.
; golden: gfx1030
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
  %texel = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %x, float %y,
      <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %keep = fcmp olt float %texel, 18.0
  call void @llvm.amdgcn.kill(i1 %keep)
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 7, <4 x i32> %results, i32 %own, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %texel, float poison, float poison, float poison, i1 true, i1 true)
  ret void
}
