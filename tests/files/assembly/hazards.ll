; Hazards inside a block, and across its start, get their remedies. The emulator objects to any that is left.
; golden: gfx900 gfx1100
; expect: gfx900 has 1 "s_nop 3"
; expect: gfx900 has 1 "s_nop 1"
; expect: gfx1100 has 1 "s_waitcnt_depctr"
; needs: dpp
; run: k grid=4
; arg: out f32[4] 0.25 0.25 0.25 0.25
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %power = shl i32 1, %id
  %float = uitofp i32 %power to float
  %reversed = call float asm "v_mov_b32_dpp $0, $1 quad_perm:[3,2,1,0] row_mask:0xf bank_mask:0xf", "=v,v"(float %float)
  %both = call { float, i32 } asm "
      v_rcp_f32 $0, $2
      v_add_f32 $0, $0, $0
      v_readfirstlane_b32 $1, $3
      v_readlane_b32 $1, $0, $1", "=v,=s,v,v"(float %reversed, i32 %id)
  %first = extractvalue { float, i32 } %both, 1
  store i32 %first, ptr addrspace(1) %at
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()
