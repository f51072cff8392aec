; We see that the first block samples, so it runs with helper lanes, and that the second stores, so it runs without.
; golden: gfx1030
; expect: gfx1030 has 1 "s_wqm"
define amdgpu_ps void @main(<8 x i32> inreg %image, <4 x i32> inreg %sampler, <2 x float> %at, ptr addrspace(1) %out) {
  %texel = call float asm "image_sample $0, $1, $2, $3 dmask:1 dim:SQ_RSRC_IMG_2D", "=v,v,s,s"(<2 x float> %at, <8 x i32> %image, <4 x i32> %sampler)
  call void asm sideeffect "global_store_dword $0, $1, off", "v,v"(ptr addrspace(1) %out, float %texel)
  ret void
}
