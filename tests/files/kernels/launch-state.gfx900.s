; 16 instructions, 28 SGPRs, 3 VGPRs
ids:
	s_load_dwordx8 s[12:19], s[4:5], 0x0
	v_lshlrev_b32_e32 v2, 2, v2
	s_lshl_b32 s22, s6, 3
	s_lshl_b32 s23, s7, 4
	v_lshl_or_b32 v1, v1, 1, v0
	s_or_b32 s22, s22, s23
	v_or3_b32 v1, v1, v2, s22
	s_waitcnt lgkmcnt(0)
	s_and_b32 s20, s12, 0xff
	s_bfe_i32 s21, s16, 0x100000
	s_add_i32 s20, s20, s21
	s_add_i32 s20, s20, s19
	v_add_u32_e32 v2, s20, v1
	v_mad_i64_i32 v[0:1], vcc, v1, 4, s[14:15]
	global_store_dword v[0:1], v2, off
	s_endpgm
