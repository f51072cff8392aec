; 26 instructions, 9 SGPRs, 5 VGPRs
globals:
	s_getpc_b64 s[2:3]
	s_sext_i32_i16 s3, s3
	s_add_co_u32 s2, s2, .Ldata0@rel32@lo+8
	s_add_co_ci_u32 s3, s3, .Ldata0@rel32@hi+16
	v_lshlrev_b32_e32 v2, 3, v0
	s_getpc_b64 s[4:5]
	s_sext_i32_i16 s5, s5
	s_add_co_u32 s4, s4, .Ldata1@rel32@lo+8
	s_add_co_ci_u32 s5, s5, .Ldata1@rel32@hi+16
	v_lshlrev_b32_e32 v1, 2, v0
	s_getpc_b64 s[6:7]
	s_sext_i32_i16 s7, s7
	s_add_co_u32 s6, s6, .Ldata2@rel32@lo+8
	s_add_co_ci_u32 s7, s7, .Ldata2@rel32@hi+16
	global_load_b64 v[3:4], v2, s[2:3]
	global_load_b32 v2, v1, s[4:5]
	s_load_b64 s[0:1], s[0:1], 0x0
	s_load_b32 s8, s[6:7], 0x1f3c
	s_wait_loadcnt 0x1
	global_load_b32 v1, v[3:4], off
	v_mul_u32_u24_e32 v0, 12, v0
	s_wait_kmcnt 0x0
	v_mov_b32_e32 v3, s8
	s_wait_loadcnt 0x0
	global_store_b96 v0, v[1:3], s[0:1]
	s_endpgm
