; Each arm computes a coordinate before a store. Both inputs of the phi must be computed in WQM.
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
  %bit = and i32 %pixel, 4
  %even = icmp eq i32 %bit, 0
  br i1 %even, label %near, label %far

near:
  %twice = fmul float %x, 2.0
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 1, <4 x i32> %results, i32 %own, i32 0, i32 0)
  br label %join

far:
  %more = fmul float %y, 4.0
  %second = add i32 %own, 64
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 2, <4 x i32> %results, i32 %second, i32 0, i32 0)
  br label %join

join:
  %u = phi float [ %twice, %near ], [ %more, %far ]
  %texel = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %u, float %y,
      <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %texel, float poison, float poison, float poison, i1 true, i1 true)
  ret void
}
