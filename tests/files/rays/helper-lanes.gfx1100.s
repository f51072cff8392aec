; 8 instructions, 13 SGPRs, 6 VGPRs
_amdgpu_ps_main:
	s_mov_b32 s12, exec_lo
	s_wqm_b32 exec_lo, exec_lo
	ds_bvh_stack_rtn_b32 v1, v0, v1, v[2:5] offset:4096
	s_waitcnt lgkmcnt(0)
	v_cvt_f32_u32_e32 v1, v1
	s_mov_b32 exec_lo, s12
	image_sample v[0:3], v1, s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_1D
	s_waitcnt vmcnt(0)
