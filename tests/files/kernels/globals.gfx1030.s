; 23 instructions, 9 SGPRs, 5 VGPRs
globals:
	s_getpc_b64 s[0:1]
	s_add_u32 s0, s0, .Ldata0@rel32@lo+4
	s_addc_u32 s1, s1, .Ldata0@rel32@hi+12
	v_lshlrev_b32_e32 v2, 3, v0
	s_getpc_b64 s[2:3]
	s_add_u32 s2, s2, .Ldata1@rel32@lo+4
	s_addc_u32 s3, s3, .Ldata1@rel32@hi+12
	v_lshlrev_b32_e32 v1, 2, v0
	s_getpc_b64 s[6:7]
	s_add_u32 s6, s6, .Ldata2@rel32@lo+4
	s_addc_u32 s7, s7, .Ldata2@rel32@hi+12
	global_load_dwordx2 v[3:4], v2, s[0:1]
	global_load_dword v2, v1, s[2:3]
	s_load_dwordx2 s[0:1], s[4:5], 0x0
	s_load_dword s8, s[6:7], 0x1f3c
	s_waitcnt vmcnt(1)
	global_load_dword v1, v[3:4], off
	v_mul_u32_u24_e32 v0, 12, v0
	s_waitcnt lgkmcnt(0)
	v_mov_b32_e32 v3, s8
	s_waitcnt vmcnt(0)
	global_store_dwordx3 v0, v[1:3], s[0:1]
	s_endpgm
