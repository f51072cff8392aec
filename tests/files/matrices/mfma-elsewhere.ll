; An MFMA's result is ready after a return, before a call, after inline assembly, and on the short side of a branch.
; Each product of matrices of 0.5 adds 4.
; targets: gfx90a gfx942 gfx950
; run: elsewhere grid=64
; arg: in f16[256] repeat 0.5
; arg: out f32[256] repeat 32
; arg: u32 1

define internal <4 x float> @add_product(<4 x half> %x, <4 x float> %sum) noinline convergent {
  %result = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %x, <4 x half> %x, <4 x float> %sum, i32 0, i32 0, i32 0)
  ret <4 x float> %result
}

define amdgpu_kernel void @elsewhere(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %skip) {
start:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr inbounds <4 x half>, ptr addrspace(1) %in, i32 %lane
  %x = load <4 x half>, ptr addrspace(1) %from
  %first = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %x, <4 x half> %x, <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
  %second = call <4 x float> @add_product(<4 x half> %x, <4 x float> %first)
  %doubled = fadd <4 x float> %second, %second
  %third = call <4 x float> asm "v_mfma_f32_16x16x16f16 $0, $1, $1, $0", "=v,v,0"(<4 x half> %x, <4 x float> %doubled) convergent
  %more = fadd <4 x float> %third, splat (float 7.0)
  %fourth = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %x, <4 x half> %x, <4 x float> %more, i32 0, i32 0, i32 0)
  %skips = icmp eq i32 %skip, 1
  br i1 %skips, label %end, label %long
long:
  store volatile i32 0, ptr addrspace(1) %out
  br label %end
end:
  %last = fadd <4 x float> %fourth, splat (float 1.0)
  %to = getelementptr inbounds <4 x float>, ptr addrspace(1) %out, i32 %lane
  store <4 x float> %last, ptr addrspace(1) %to
  ret void
}
