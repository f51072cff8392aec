; Accumulators that do not fit in VGPRs stay in AGPRs. On gfx908 each is copied in once, and out once.
; targets: gfx908 gfx90a gfx942
; options: max-vgprs=88
; expect: gfx90a gfx942 has no "v_accvgpr"
; expect: gfx90a gfx942 has at least 48 agprs
; expect: gfx908 has 128 "v_accvgpr"
; expect: gfx908 gfx90a gfx942 has no scratch_bytes
; run: k grid=64
; arg: in f16[512] repeat 1*256 2*256
; arg: inout f32[4096] repeat 0*16 1*16 2*16 3*16 -> repeat 40*16 41*16 42*16 43*16
; arg: u32 2

define amdgpu_kernel void @k(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %sums, i32 %trips) "amdgpu-agpr-alloc"="64" "amdgpu-flat-work-group-size"="1,256" {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at0 = getelementptr inbounds [4 x <16 x float>], ptr addrspace(1) %sums, i32 %lane, i32 0
  %first0 = load <16 x float>, ptr addrspace(1) %at0
  %at1 = getelementptr inbounds [4 x <16 x float>], ptr addrspace(1) %sums, i32 %lane, i32 1
  %first1 = load <16 x float>, ptr addrspace(1) %at1
  %at2 = getelementptr inbounds [4 x <16 x float>], ptr addrspace(1) %sums, i32 %lane, i32 2
  %first2 = load <16 x float>, ptr addrspace(1) %at2
  %at3 = getelementptr inbounds [4 x <16 x float>], ptr addrspace(1) %sums, i32 %lane, i32 3
  %first3 = load <16 x float>, ptr addrspace(1) %at3
  br label %loop
loop:
  %trip = phi i32 [ 0, %entry ], [ %next, %loop ]
  %old0 = phi <16 x float> [ %first0, %entry ], [ %new0, %loop ]
  %old1 = phi <16 x float> [ %first1, %entry ], [ %new1, %loop ]
  %old2 = phi <16 x float> [ %first2, %entry ], [ %new2, %loop ]
  %old3 = phi <16 x float> [ %first3, %entry ], [ %new3, %loop ]
  %x.at = getelementptr inbounds [64 x <4 x half>], ptr addrspace(1) %in, i32 %trip, i32 %lane
  %x = load <4 x half>, ptr addrspace(1) %x.at
  %new0 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %x, <4 x half> %x, <16 x float> %old0, i32 0, i32 0, i32 0)
  %new1 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %x, <4 x half> %x, <16 x float> %old1, i32 0, i32 0, i32 0)
  %new2 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %x, <4 x half> %x, <16 x float> %old2, i32 0, i32 0, i32 0)
  %new3 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %x, <4 x half> %x, <16 x float> %old3, i32 0, i32 0, i32 0)
  %next = add i32 %trip, 1
  %again = icmp ult i32 %next, %trips
  br i1 %again, label %loop, label %done
done:
  store <16 x float> %new0, ptr addrspace(1) %at0
  store <16 x float> %new1, ptr addrspace(1) %at1
  store <16 x float> %new2, ptr addrspace(1) %at2
  store <16 x float> %new3, ptr addrspace(1) %at3
  ret void
}
