; A product whose factor is the result just before it needs a VALU instruction between. An accumulator needs none.
; targets: gfx1201
; golden: gfx1201
; expect: gfx1201 has 1 "v_nop"
; run: chain grid=32
; arg: inout f16[256] repeat 0.5 -> repeat 64

define amdgpu_kernel void @chain(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr inbounds <8 x half>, ptr addrspace(1) %data, i32 %lane
  %x = load <8 x half>, ptr addrspace(1) %at
  %once = call <8 x half> @llvm.amdgcn.wmma.f16.16x16x16.f16(<8 x half> %x, <8 x half> %x, <8 x half> zeroinitializer, i1 false)
  %twice = call <8 x half> @llvm.amdgcn.wmma.f16.16x16x16.f16(<8 x half> %x, <8 x half> %x, <8 x half> %once, i1 false)
  %again = call <8 x half> @llvm.amdgcn.wmma.f16.16x16x16.f16(<8 x half> %twice, <8 x half> %x, <8 x half> zeroinitializer, i1 false)
  store <8 x half> %again, ptr addrspace(1) %at
  ret void
}
