; An image instruction of 4 or more dwords does not directly follow the scalar write of EXEC at a join.
; golden: gfx1030
; expect: gfx1030 gfx1033 gfx1030:wave64 has 1 "s_nop 0"
; expect: gfx1100 has no "s_nop"
declare <4 x float> @llvm.amdgcn.image.sample.d.2d.v4f32.f32.f32(i32, float, float, float, float, float, float, <8 x i32>, <4 x i32>, i1, i32, i32)
define amdgpu_cs void @main(<8 x i32> inreg %image, <4 x i32> inreg %sampler, float %a, float %b, float %c, float %d, float %e, float %f, i32 %which, ptr addrspace(1) %out) {
entry:
  %is = icmp eq i32 %which, 0
  br i1 %is, label %then, label %join
then:
  store volatile float %a, ptr addrspace(1) %out
  br label %join
join:
  %t = call <4 x float> @llvm.amdgcn.image.sample.d.2d.v4f32.f32.f32(i32 15, float %f, float %e, float %d, float %c, float %b, float %a, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  store <4 x float> %t, ptr addrspace(1) %out
  ret void
}
