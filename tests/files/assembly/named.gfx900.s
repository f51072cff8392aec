; 26 instructions, 16 SGPRs, 5 VGPRs
k:
	v_mov_b32_e32 v1, v0
	s_load_dwordx4 s[8:11], s[4:5], 0x0
	v_lshlrev_b32_e32 v4, 2, v1
	v_mov_b32_e32 v0, 0x64
	v_mov_b32_e32 v2, v0
	v_mov_b32_e32 v0, v1
	v_mul_u32_u24_e32 v0, 10, v0
	s_mov_b32 s4, 1
	s_mov_b32 s5, 2
	s_mov_b32 s6, 3
	s_waitcnt lgkmcnt(0)
	s_mov_b32 s7, s10
	s_mul_i32 s0, s5, s7
	s_lshl_b32 s1, s4, s6
	v_add_u32_e32 v2, v2, v0
	v_add_u32_e32 v3, s0, v1
	v_mov_b32_e32 v0, v2
	v_mov_b32_e32 v2, v3
	v_mov_b32_e32 v3, v0
	v_mad_u32_u24 v0, v3, 1, v2
	v_mov_b32_e32 v1, s1
	v_lshlrev_b32_e32 v1, 2, v1
	v_mad_u32_u24 v2, v1, 1, v0
	v_add_u32_e32 v2, 12, v2
	global_store_dword v4, v2, s[8:9]
	s_endpgm
