; 8 instructions, 13 SGPRs, 2 VGPRs
halves:
	s_load_dwordx4 s[8:11], s[4:5], 0x0
	s_waitcnt lgkmcnt(0)
	v_xor_b32_e32 v1, s10, v0
	s_mul_i32 s12, s11, 0x8f
	v_add3_u32 v1, s12, -1, v1
	v_lshlrev_b32_e32 v0, 2, v0
	global_store_dword v0, v1, s[8:9]
	s_endpgm
