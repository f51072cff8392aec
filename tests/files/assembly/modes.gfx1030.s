; 7 instructions, 14 SGPRs, 5 VGPRs
_amdgpu_ps_main:
	s_mov_b32 s13, exec_lo
	s_wqm_b32 exec_lo, exec_lo
	image_sample v4, v[0:1], s[0:7], s[8:11] dmask:0x1 dim:SQ_RSRC_IMG_2D
	s_mov_b32 exec_lo, s13
	s_waitcnt vmcnt(0)
	global_store_dword v[2:3], v4, off
	s_endpgm
