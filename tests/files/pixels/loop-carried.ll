; A coordinate that a loop carries is initialised before a store: WQM, exact, WQM.
; golden: gfx1030
; expect: gfx900 gfx1030 has 2 "s_wqm_b"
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
  %start = fadd float %x, 0.125
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 7, <4 x i32> %results, i32 %own, i32 0, i32 0)
  %quad = lshr i32 %pixel, 2
  br label %loop

loop:
  %u = phi float [ %start, %entry ], [ %u.next, %loop ]
  %trip = phi i32 [ 0, %entry ], [ %trip.next, %loop ]
  %texel = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %u, float %y,
      <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %u.next = fmul float %u, 2.0
  %trip.next = add i32 %trip, 1
  %again = icmp ult i32 %trip, %quad
  br i1 %again, label %loop, label %end

end:
  call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %texel, float poison, float poison, float poison, i1 true, i1 true)
  ret void
}
