; Nothing needs helper lanes, so nothing switches.
; expect: gfx900 gfx1030 has no "exec"
; pixels: main

define amdgpu_ps void @main(i32 inreg %table, ptr addrspace(1) inreg %out, ptr addrspace(4) inreg %in,
    i32 inreg %primitive, float %x, float %y, i32 %pixel) "InitialPSInputAddr"="7" {
entry:
  %image = load <8 x i32>, ptr addrspace(4) %in
  %sampler.at = getelementptr i8, ptr addrspace(4) %in, i32 64
  %sampler = load <4 x i32>, ptr addrspace(4) %sampler.at
  %own = getelementptr i32, ptr addrspace(1) %out, i32 %pixel
  store i32 7, ptr addrspace(1) %own
  %texel = call float @llvm.amdgcn.image.sample.l.2d.f32.f32(i32 1, float %x, float %y, float 1.0,
      <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %texel, float poison, float poison, float poison, i1 true, i1 true)
  ret void
}
