; A parameter load needs whole quads. At the top WQM provides them; in a branch that splits quads it needs a region.
; targets: gfx1100 gfx1100:wave64 gfx1201
; golden: gfx1100
; resume: gfx1201
; pixels: main

define amdgpu_ps void @main(i32 inreg %table, ptr addrspace(1) inreg %out, ptr addrspace(4) inreg %in,
    i32 inreg %primitive, float %x, float %y, i32 %pixel) "InitialPSInputAddr"="7" {
entry:
  %image = load <8 x i32>, ptr addrspace(4) %in
  %sampler.at = getelementptr i8, ptr addrspace(4) %in, i32 64
  %sampler = load <4 x i32>, ptr addrspace(4) %sampler.at
  %first = call float @llvm.amdgcn.lds.param.load(i32 0, i32 0, i32 %primitive)
  %u.half = call float @llvm.amdgcn.interp.inreg.p10(float %first, float %x, float %first)
  %u = call float @llvm.amdgcn.interp.inreg.p2(float %first, float %y, float %u.half)
  %texel = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %u, float %y,
      <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %corner = and i32 %pixel, 3
  %is.last = icmp eq i32 %corner, 3
  br i1 %is.last, label %last, label %join

last:
  %second = call float @llvm.amdgcn.lds.param.load(i32 1, i32 0, i32 %primitive)
  %v.half = call float @llvm.amdgcn.interp.inreg.p10(float %second, float %x, float %second)
  %v = call float @llvm.amdgcn.interp.inreg.p2(float %second, float %y, float %v.half)
  %sixteenths = fmul float %v, 16.0
  br label %join

join:
  %colour = phi float [ %texel, %entry ], [ %sixteenths, %last ]
  call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %colour, float poison, float poison, float poison, i1 true, i1 true)
  ret void
}
