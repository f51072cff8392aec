; 22 instructions, 12 SGPRs, 3 VGPRs
ids:
	s_load_b256 s[0:7], s[0:1], 0x0
	v_bfe_u32 v2, v0, 0, 10
	v_bfe_u32 v1, v0, 10, 10
	v_bfe_u32 v0, v0, 20, 10
	s_bfe_u32 s8, ttmp7, 0x100000
	s_bfe_u32 s9, ttmp7, 0x100010
	s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_4) | instid1(VALU_DEP_1)
	v_lshlrev_b32_e32 v0, 2, v0
	s_lshl_b32 s8, s8, 3
	s_lshl_b32 s9, s9, 4
	v_lshl_or_b32 v1, v1, 1, v2
	s_or_b32 s8, s8, s9
	v_or3_b32 v1, v1, v0, s8
	s_wait_kmcnt 0x0
	s_and_b32 s0, s0, 0xff
	s_bfe_i32 s1, s4, 0x100000
	s_add_co_i32 s4, s0, s1
	s_delay_alu instid0(SALU_CYCLE_1)
	v_add3_u32 v2, s4, s7, v1
	v_mad_co_i64_i32 v[0:1], vcc_lo, v1, 4, s[2:3]
	global_store_b32 v[0:1], v2, off
	s_endpgm
