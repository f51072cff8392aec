; 19 instructions, 16 SGPRs, 6 VGPRs
sum:
	s_load_dwordx4 s[8:11], s[4:5], 0x0
	v_lshlrev_b32_e32 v5, 2, v0
	s_waitcnt lgkmcnt(0)
	v_add_co_u32 v0, vcc_lo, s8, v5
	v_add_co_ci_u32_e64 v1, vcc_lo, s9, 0, vcc_lo
	s_mov_b32 s13, 0
	v_mov_b32_e32 v3, 0
.L0_0:
	global_load_dword v2, v[0:1], off offset:16 glc dlc
	s_waitcnt vmcnt(0)
	global_load_dword v4, v[0:1], off offset:8 glc dlc
	v_add_co_u32 v0, vcc_lo, v0, 16
	v_add_co_ci_u32_e32 v1, vcc_lo, 0, v1, vcc_lo
	s_waitcnt vmcnt(0)
	v_add3_u32 v3, v2, v4, v3
	s_add_i32 s13, s13, 1
	s_cmp_lt_u32 s13, s10
	s_cbranch_scc1 .L0_0
	global_store_dword v5, v3, s[8:9]
	s_endpgm
