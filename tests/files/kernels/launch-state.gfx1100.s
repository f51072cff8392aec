; 20 instructions, 30 SGPRs, 4 VGPRs
ids:
	s_load_b256 s[16:23], s[0:1], 0x0
	v_bfe_u32 v3, v0, 0, 10
	v_bfe_u32 v2, v0, 10, 10
	v_bfe_u32 v0, v0, 20, 10
	s_lshl_b32 s26, s14, 3
	s_lshl_b32 s27, s15, 4
	s_delay_alu instid0(VALU_DEP_2)
	v_lshl_or_b32 v2, v2, 1, v3
	s_or_b32 s26, s26, s27
	s_waitcnt lgkmcnt(0)
	s_and_b32 s24, s16, 0xff
	s_bfe_i32 s25, s20, 0x100000
	v_lshlrev_b32_e32 v0, 2, v0
	s_add_i32 s24, s24, s25
	s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_1)
	v_or3_b32 v2, v2, v0, s26
	v_add3_u32 v3, s24, s23, v2
	v_mad_i64_i32 v[0:1], vcc_lo, v2, 4, s[18:19]
	global_store_b32 v[0:1], v3, off
	s_endpgm
