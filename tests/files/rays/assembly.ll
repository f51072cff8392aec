; The stack's word is written back, so inline assembly must name it as a result, and its reader waits.
; golden: gfx1100
target triple = "amdgcn-amd-amdpal"

define amdgpu_ps float @assembly(i32 %word, i32 %last, <4 x i32> %nodes) {
  %both = call {i32, i32} asm sideeffect "ds_bvh_stack_rtn_b32 $0, $1, $3, $4", "=v,=v,1,v,v"(i32 %word, i32 %last, <4 x i32> %nodes)
  %new_word = extractvalue {i32, i32} %both, 1
  %result = uitofp i32 %new_word to float
  ret float %result
}
