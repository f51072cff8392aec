; The second quad would loop for ever. Once all of it is demoted, it must stop.
; pixels: main

define amdgpu_ps void @main(i32 inreg %table, ptr addrspace(1) inreg %out, ptr addrspace(4) inreg %in,
    i32 inreg %primitive, float %x, float %y, i32 %pixel) "InitialPSInputAddr"="7" {
entry:
  %image = load <8 x i32>, ptr addrspace(4) %in
  %sampler.at = getelementptr i8, ptr addrspace(4) %in, i32 64
  %sampler = load <4 x i32>, ptr addrspace(4) %sampler.at
  %quad = lshr i32 %pixel, 2
  %keep = icmp ne i32 %quad, 1
  br label %loop

loop:
  call void @llvm.amdgcn.wqm.demote(i1 %keep)
  %texel = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %x, float %y,
      <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  br i1 %keep, label %end, label %loop

end:
  call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %texel, float poison, float poison, float poison, i1 true, i1 true)
  ret void
}
