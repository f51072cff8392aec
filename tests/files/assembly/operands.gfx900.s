; 18 instructions, 17 SGPRs, 6 VGPRs
k:
	s_load_dwordx4 s[8:11], s[4:5], 0x0
	v_lshlrev_b32_e32 v2, 2, v0
	s_mov_b32 s12, 3
	s_waitcnt lgkmcnt(0)
	s_mul_i32 s12, s10, s12
	v_lshlrev_b32_e32 v4, 2, v0
	v_mul_u32_u24_e32 v3, s12, v0
	v_mov_b32_e32 v5, 0x3e8
	v_mov_b32_e32 v1, v4
	v_mad_u32_u24 v1, v1, 2, v5
	v_add_u32_e32 v3, v1, v3
	v_sub_u32_e32 v3, v3, v4
	v_mul_u32_u24_e32 v4, 3, v0
	v_sub_u32_e32 v3, v3, v4
	v_mov_b32_e32 v0, 61
	v_mad_u32_u24 v0, v0, 2, v3
	global_store_dword v2, v0, s[8:9]
	s_endpgm
