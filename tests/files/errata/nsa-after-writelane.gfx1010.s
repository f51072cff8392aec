; 6 instructions, 10 SGPRs, 9 VGPRs
_amdgpu_cs_main:
	v_writelane_b32 v0, s8, 3
	s_nop 0
	image_load v[5:8], [v2, v1, v0], s[0:7] dmask:0xf dim:SQ_RSRC_IMG_3D unorm
	s_waitcnt vmcnt(0)
	global_store_dwordx4 v[3:4], v[5:8], off
	s_endpgm
