; 21 instructions, 11 SGPRs, 2 VGPRs
checksum:
	s_load_dwordx4 s[0:3], s[4:5], 0x0
	s_load_dwordx2 s[4:5], s[4:5], 0x10
	s_mov_b32 s6, 0
	s_mov_b32 s7, 0
	s_mov_b32 s10, s7
.L0_0:
	s_ashr_i32 s7, s6, 31
	s_lshl_b64 s[8:9], s[6:7], 2
	s_waitcnt lgkmcnt(0)
	s_add_u32 s8, s0, s8
	s_addc_u32 s9, s1, s9
	s_load_dword s3, s[8:9], 0x0
	s_mul_i32 s7, s10, 31
	s_waitcnt lgkmcnt(0)
	s_add_i32 s10, s7, s3
	s_add_i32 s6, s6, 1
	s_cmp_lt_u32 s6, s2
	s_cbranch_scc1 .L0_0
	v_mov_b32_e32 v1, 0
	v_mov_b32_e32 v0, s10
	global_store_dword v1, v0, s[4:5]
	s_endpgm
