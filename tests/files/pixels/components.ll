; A pair of coordinates starts as two constants. One arm rewrites the first, and the second is rewritten after
; the join. The store makes the entry block exact, and yet helper lanes must get the constants.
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
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 7, <4 x i32> %results, i32 %own, i32 0, i32 0)
  %right = icmp uge i32 %pixel, 8
  br i1 %right, label %rewrite, label %join

rewrite:
  %scaled = fmul float %x, 2.0
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 8, <4 x i32> %results, i32 %own, i32 0, i32 0)
  %half.new = insertelement <2 x float> <float 0.375, float 0.25>, float %scaled, i32 0
  br label %join

join:
  %pair = phi <2 x float> [ <float 0.375, float 0.25>, %entry ], [ %half.new, %rewrite ]
  %u = extractelement <2 x float> %pair, i32 0
  %v.old = extractelement <2 x float> %pair, i32 1
  %v = fadd float %v.old, %y
  %texel = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %u, float %v,
      <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %texel, float poison, float poison, float poison, i1 true, i1 true)
  ret void
}
