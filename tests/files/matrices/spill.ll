; Six accumulators and two factors in the registers that one product needs.
; targets: gfx1100
; options: max-vgprs=40
; expect: gfx1100 has at least 1 scratch_bytes
; run: spill grid=32
; arg: in f16[1024] repeat 1*16 2*16
; arg: inout f32[1536] repeat 0*8 1*8 2*8 3*8 4*8 5*8 -> repeat 48*8 97*8 194*8 51*8 100*8 197*8
; arg: u32 3

define amdgpu_kernel void @spill(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %sums, i32 %trips) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %x.at = getelementptr inbounds [2 x <16 x half>], ptr addrspace(1) %in, i32 %lane, i32 0
  %x = load <16 x half>, ptr addrspace(1) %x.at
  %y.at = getelementptr inbounds [2 x <16 x half>], ptr addrspace(1) %in, i32 %lane, i32 1
  %y = load <16 x half>, ptr addrspace(1) %y.at
  %at0 = getelementptr inbounds [6 x <8 x float>], ptr addrspace(1) %sums, i32 %lane, i32 0
  %first0 = load <8 x float>, ptr addrspace(1) %at0
  %at1 = getelementptr inbounds [6 x <8 x float>], ptr addrspace(1) %sums, i32 %lane, i32 1
  %first1 = load <8 x float>, ptr addrspace(1) %at1
  %at2 = getelementptr inbounds [6 x <8 x float>], ptr addrspace(1) %sums, i32 %lane, i32 2
  %first2 = load <8 x float>, ptr addrspace(1) %at2
  %at3 = getelementptr inbounds [6 x <8 x float>], ptr addrspace(1) %sums, i32 %lane, i32 3
  %first3 = load <8 x float>, ptr addrspace(1) %at3
  %at4 = getelementptr inbounds [6 x <8 x float>], ptr addrspace(1) %sums, i32 %lane, i32 4
  %first4 = load <8 x float>, ptr addrspace(1) %at4
  %at5 = getelementptr inbounds [6 x <8 x float>], ptr addrspace(1) %sums, i32 %lane, i32 5
  %first5 = load <8 x float>, ptr addrspace(1) %at5
  br label %loop
loop:
  %trip = phi i32 [ 0, %entry ], [ %next, %loop ]
  %old0 = phi <8 x float> [ %first0, %entry ], [ %new0, %loop ]
  %old1 = phi <8 x float> [ %first1, %entry ], [ %new1, %loop ]
  %old2 = phi <8 x float> [ %first2, %entry ], [ %new2, %loop ]
  %old3 = phi <8 x float> [ %first3, %entry ], [ %new3, %loop ]
  %old4 = phi <8 x float> [ %first4, %entry ], [ %new4, %loop ]
  %old5 = phi <8 x float> [ %first5, %entry ], [ %new5, %loop ]
  %new0 = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<16 x half> %x, <16 x half> %x, <8 x float> %old0)
  %new1 = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<16 x half> %x, <16 x half> %y, <8 x float> %old1)
  %new2 = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<16 x half> %y, <16 x half> %y, <8 x float> %old2)
  %new3 = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<16 x half> %x, <16 x half> %x, <8 x float> %old3)
  %new4 = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<16 x half> %x, <16 x half> %y, <8 x float> %old4)
  %new5 = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<16 x half> %y, <16 x half> %y, <8 x float> %old5)
  %next = add i32 %trip, 1
  %more = icmp ult i32 %next, %trips
  br i1 %more, label %loop, label %done
done:
  store <8 x float> %new0, ptr addrspace(1) %at0
  store <8 x float> %new1, ptr addrspace(1) %at1
  store <8 x float> %new2, ptr addrspace(1) %at2
  store <8 x float> %new3, ptr addrspace(1) %at3
  store <8 x float> %new4, ptr addrspace(1) %at4
  store <8 x float> %new5, ptr addrspace(1) %at5
  ret void
}
