; 16 instructions, 20 SGPRs, 3 VGPRs
ids:
	s_load_dwordx8 s[8:15], s[4:5], 0x0
	v_lshlrev_b32_e32 v2, 2, v2
	s_lshl_b32 s1, s6, 3
	s_lshl_b32 s2, s7, 4
	v_lshl_or_b32 v1, v1, 1, v0
	s_or_b32 s3, s1, s2
	v_or3_b32 v1, v1, v2, s3
	s_waitcnt lgkmcnt(0)
	s_and_b32 s4, s8, 0xff
	s_bfe_i32 s5, s12, 0x100000
	s_add_i32 s6, s4, s5
	s_add_i32 s7, s6, s15
	v_add_u32_e32 v2, s7, v1
	v_mad_i64_i32 v[0:1], vcc, v1, 4, s[10:11]
	global_store_dword v[0:1], v2, off
	s_endpgm
