; What the stack gives feeds a derivative, so helper lanes use their stacks too.
; golden: gfx1100
; expect: gfx1100 has no "s_and_saveexec"
; refuse: has no `ds_bvh_stack_rtn_b32`
; targets: gfx1030
target triple = "amdgcn-amd-amdpal"

define amdgpu_ps <4 x float> @helpers(<8 x i32> inreg %image, <4 x i32> inreg %sampler, i32 %word, i32 %last, <4 x i32> %nodes) {
  %both = call {i32, i32} @llvm.amdgcn.ds.bvh.stack.rtn(i32 %word, i32 %last, <4 x i32> %nodes, i32 4096)
  %next = extractvalue {i32, i32} %both, 0
  %u = uitofp i32 %next to float
  %texel = call <4 x float> @llvm.amdgcn.image.sample.1d.v4f32.f32(i32 15, float %u, <8 x i32> %image, <4 x i32> %sampler,
      i1 false, i32 0, i32 0)
  ret <4 x float> %texel
}
