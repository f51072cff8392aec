; Two LDS loads, then a product, in turn.
; targets: gfx1201
; golden: gfx1201
; run: hinted grid=32
; arg: in f16[1024] repeat 1*8 2*8 3*8 4*8
; arg: out f32[256] repeat 480

@tile = internal addrspace(3) global [32 x [4 x <8 x half>]] poison

define amdgpu_kernel void @hinted(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr inbounds <32 x half>, ptr addrspace(1) %in, i32 %lane
  %slot = getelementptr inbounds <32 x half>, ptr addrspace(3) @tile, i32 %lane
  %all = load <32 x half>, ptr addrspace(1) %from
  store <32 x half> %all, ptr addrspace(3) %slot
  fence syncscope("workgroup") acq_rel
  call void @llvm.amdgcn.s.barrier()
  %other = xor i32 %lane, 1
  %at0 = getelementptr inbounds [4 x <8 x half>], ptr addrspace(3) @tile, i32 %other, i32 0
  %at1 = getelementptr inbounds [4 x <8 x half>], ptr addrspace(3) @tile, i32 %other, i32 1
  %at2 = getelementptr inbounds [4 x <8 x half>], ptr addrspace(3) @tile, i32 %other, i32 2
  %at3 = getelementptr inbounds [4 x <8 x half>], ptr addrspace(3) @tile, i32 %other, i32 3
  %x0 = load <8 x half>, ptr addrspace(3) %at0
  %x1 = load <8 x half>, ptr addrspace(3) %at1
  %x2 = load <8 x half>, ptr addrspace(3) %at2
  %x3 = load <8 x half>, ptr addrspace(3) %at3
  %c0 = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<8 x half> %x0, <8 x half> %x0, <8 x float> zeroinitializer)
  %c1 = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<8 x half> %x1, <8 x half> %x1, <8 x float> %c0)
  %c2 = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<8 x half> %x2, <8 x half> %x2, <8 x float> %c1)
  %c3 = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<8 x half> %x3, <8 x half> %x3, <8 x float> %c2)
  call void @llvm.amdgcn.iglp.opt(i32 0)
  %to = getelementptr inbounds <8 x float>, ptr addrspace(1) %out, i32 %lane
  store <8 x float> %c3, ptr addrspace(1) %to
  ret void
}
