; Stochastic rounding to 4 bits keeps the other bytes of its result. 3 and 12, over a scale of 2, are 1.5 and 6.
; targets: gfx950
; run: round grid=2
; arg: inout u32[2] 0x11223344 0xaabbccdd -> 0x11733344 0xaa73ccdd

define amdgpu_kernel void @round(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr inbounds i32, ptr addrspace(1) %data, i32 %lane
  %old = load i32, ptr addrspace(1) %at
  %new = call i32 @llvm.amdgcn.cvt.scalef32.sr.pk.fp4.f32(i32 %old, <2 x float> <float 3.0, float 12.0>, i32 %lane, float 2.0, i32 2)
  store i32 %new, ptr addrspace(1) %at
  ret void
}
