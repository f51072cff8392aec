; 3 instructions, 0 SGPRs, 7 VGPRs
_amdgpu_ps_main:
	ds_bvh_stack_rtn_b32 v6, v0, v1, v[2:5]
	s_waitcnt lgkmcnt(0)
	v_cvt_f32_u32_e32 v0, v0
