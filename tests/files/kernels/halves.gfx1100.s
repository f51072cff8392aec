; 10 instructions, 20 SGPRs, 3 VGPRs
columns:
	s_load_b128 s[16:19], s[0:1], 0x0
	v_lshlrev_b32_e32 v2, 1, v0
	s_waitcnt lgkmcnt(0)
	s_clause 0x1
	global_load_d16_hi_b16 v1, v2, s[16:17] offset:128
	global_load_d16_b16 v1, v2, s[16:17]
	v_lshlrev_b32_e32 v0, 2, v0
	s_waitcnt vmcnt(0)
	global_store_b32 v0, v1, s[18:19]
	s_endpgm
