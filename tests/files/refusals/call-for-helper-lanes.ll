; refuse: a call whose effect helper lanes need
define amdgpu_ps float @ps(<8 x i32> inreg %image, <4 x i32> inreg %sampler, ptr inreg %function, float %u) {
  %v = call amdgpu_gfx float %function(float %u)
  %texel = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %v, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  ret float %texel
}
