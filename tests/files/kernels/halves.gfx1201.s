; 10 instructions, 8 SGPRs, 3 VGPRs
columns:
	s_load_b128 s[4:7], s[0:1], 0x0
	v_lshlrev_b32_e32 v2, 1, v0
	s_wait_kmcnt 0x0
	s_clause 0x1
	global_load_d16_hi_b16 v1, v2, s[4:5] offset:128
	global_load_d16_b16 v1, v2, s[4:5]
	v_lshlrev_b32_e32 v0, 2, v0
	s_wait_loadcnt 0x0
	global_store_b32 v0, v1, s[6:7]
	s_endpgm
