; A demoted lane stores and exports nothing, but still gives its coordinates to its quad.
; golden: gfx1030
; resume: gfx900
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
  %column = and i32 %pixel, 1
  %keep = icmp ne i32 %column, 0
  call void @llvm.amdgcn.wqm.demote(i1 %keep)
  %late = icmp ugt i32 %pixel, 11
  br i1 %late, label %more, label %join

more:
  %upper = icmp ult i32 %pixel, 14
  call void @llvm.amdgcn.wqm.demote(i1 %upper)
  br label %join

join:
  %live = call i1 @llvm.amdgcn.live.mask()
  %mark = select i1 %live, i32 1, i32 2
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %mark, <4 x i32> %results, i32 %own, i32 0, i32 0)
  %u = fmul float %x, 4.0
  %texel = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %u, float %y,
      <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %texel, float poison, float poison, float poison, i1 true, i1 true)
  ret void
}
