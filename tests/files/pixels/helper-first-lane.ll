; The first lane is a helper. What `readfirstlane` reads is computed beside a store, where helpers may be off, and
; it is read in a block that starts with them on.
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
  %small = fcmp olt float %x, 2.0
  %choice = zext i1 %small to i32
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %choice, <4 x i32> %results, i32 %own, i32 0, i32 0)
  %upper = icmp ult i32 %pixel, 12
  br i1 %upper, label %branch, label %join

branch:
  %texel = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %x, float %y,
      <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %index = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %choice)
  %factor = uitofp i32 %index to float
  %product = fmul float %texel, %factor
  %u = fmul float %x, 2.0
  %other = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %u, float %y,
      <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %sum = fadd float %product, %other
  br label %join

join:
  %colour = phi float [ 0.0, %entry ], [ %sum, %branch ]
  call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %colour, float poison, float poison, float poison, i1 true, i1 true)
  ret void
}
