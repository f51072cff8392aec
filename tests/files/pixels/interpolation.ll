; Four steps of interpolation share one m0.
; targets: gfx803 gfx900 gfx1010:wave64 gfx1030
; golden: gfx900
; expect: gfx900 gfx1030 has 1 "m0"
; pixels: main

define amdgpu_ps void @main(i32 inreg %table, ptr addrspace(1) inreg %out, ptr addrspace(4) inreg %in,
    i32 inreg %primitive, float %x, float %y, i32 %pixel) "InitialPSInputAddr"="7" {
entry:
  %image = load <8 x i32>, ptr addrspace(4) %in
  %sampler.at = getelementptr i8, ptr addrspace(4) %in, i32 64
  %sampler = load <4 x i32>, ptr addrspace(4) %sampler.at
  %u.half = call float @llvm.amdgcn.interp.p1(float %x, i32 0, i32 0, i32 %primitive)
  %u = call float @llvm.amdgcn.interp.p2(float %u.half, float %y, i32 0, i32 0, i32 %primitive)
  %v.half = call float @llvm.amdgcn.interp.p1(float %x, i32 1, i32 0, i32 %primitive)
  %v = call float @llvm.amdgcn.interp.p2(float %v.half, float %y, i32 1, i32 0, i32 %primitive)
  %texel = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %u, float %v,
      <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %texel, float poison, float poison, float poison, i1 true, i1 true)
  ret void
}
