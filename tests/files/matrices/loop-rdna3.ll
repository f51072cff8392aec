; Two accumulators take two products each on every trip, and stay in their registers. Only first values are moved.
; A matrix of `x` times a matrix of `y` is 16 x y everywhere, so each trip adds 16 (1 + 2) and 16 (2 + 4).
; targets: gfx1100 gfx1151
; options: max-vgprs=48
; golden: gfx1100
; expect: gfx1100 gfx1151 has no scratch_bytes
; expect: gfx1100 gfx1151 has at most 10 "mov_b32"
; run: multiply grid=32
; arg: in f16[3072] repeat 1*16 2*16
; arg: out f32[512] repeat 144*8 288*8
; arg: u32 3

define amdgpu_kernel void @multiply(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out, i32 %trips) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %at = phi i32 [ %lane, %entry ], [ %next.at, %loop ]
  %trip = phi i32 [ 0, %entry ], [ %next, %loop ]
  %c = phi <8 x float> [ zeroinitializer, %entry ], [ %c2, %loop ]
  %d = phi <8 x float> [ zeroinitializer, %entry ], [ %d2, %loop ]
  %x.at = getelementptr inbounds [2 x <16 x half>], ptr addrspace(1) %in, i32 %at, i32 0
  %y.at = getelementptr inbounds [2 x <16 x half>], ptr addrspace(1) %in, i32 %at, i32 1
  %x = load <16 x half>, ptr addrspace(1) %x.at
  %y = load <16 x half>, ptr addrspace(1) %y.at
  %c1 = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<16 x half> %x, <16 x half> %x, <8 x float> %c)
  %c2 = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<16 x half> %x, <16 x half> %y, <8 x float> %c1)
  %d1 = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<16 x half> %y, <16 x half> %x, <8 x float> %d)
  %d2 = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<16 x half> %y, <16 x half> %y, <8 x float> %d1)
  %next.at = add nuw nsw i32 %at, 32
  %next = add i32 %trip, 1
  %more = icmp ult i32 %next, %trips
  br i1 %more, label %loop, label %done
done:
  %c.at = getelementptr inbounds [2 x <8 x float>], ptr addrspace(1) %out, i32 %lane, i32 0
  %d.at = getelementptr inbounds [2 x <8 x float>], ptr addrspace(1) %out, i32 %lane, i32 1
  store <8 x float> %c2, ptr addrspace(1) %c.at
  store <8 x float> %d2, ptr addrspace(1) %d.at
  ret void
}
