; 8 instructions, 7 SGPRs, 2 VGPRs
halves:
	s_load_dwordx4 s[0:3], s[4:5], 0x0
	s_waitcnt lgkmcnt(0)
	s_mulk_i32 s3, 0x8f
	s_add_i32 s3, s3, -1
	v_xad_u32 v1, v0, s2, s3
	v_lshlrev_b32_e32 v0, 2, v0
	global_store_dword v0, v1, s[0:1]
	s_endpgm
