; Under some coverages only a helper lane takes the branch. Exact mode then has no lane, and a first lane read there
; would send the scalar loads astray.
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
  %taken = icmp eq i32 %pixel, 8
  br i1 %taken, label %branch, label %join

branch:
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 7, <4 x i32> %results, i32 %own, i32 0, i32 0)
  %small = fcmp olt float %x, 2.0
  %choice = zext i1 %small to i32
  %index = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %choice)
  %pointers = getelementptr i8, ptr addrspace(4) %in, i32 80
  %pointer.at = getelementptr ptr addrspace(4), ptr addrspace(4) %pointers, i32 %index
  %pointer = load ptr addrspace(4), ptr addrspace(4) %pointer.at
  %chosen = load <8 x i32>, ptr addrspace(4) %pointer
  %loaded = call float @llvm.amdgcn.image.load.2d.f32.i32(i32 1, i32 %pixel, i32 1, <8 x i32> %chosen, i32 0, i32 0)
  br label %join

join:
  %extra = phi float [ 0.0, %entry ], [ %loaded, %branch ]
  %texel = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %x, float %y,
      <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %sum = fadd float %texel, %extra
  call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %sum, float poison, float poison, float poison, i1 true, i1 true)
  ret void
}
