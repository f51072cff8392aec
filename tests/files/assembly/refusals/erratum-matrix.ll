; targets: gfx1201
; refuse: `matrix-operand-hazard`
define amdgpu_kernel void @k(i32 %a) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x = call <4 x i32> asm sideeffect "v_wmma_f16_16x16x16_f16 $0, $0, $0, 0", "=v,0"(<4 x i32> zeroinitializer)
  ret void
}
