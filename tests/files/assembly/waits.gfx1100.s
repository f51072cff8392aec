; 20 instructions, 18 SGPRs, 5 VGPRs, 8 bytes of LDS
k:
	s_load_b64 s[0:1], s[0:1], 0x0
	v_lshlrev_b32_e32 v3, 2, v0
	s_waitcnt lgkmcnt(0)
	s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_1)
	v_add_co_u32 v1, vcc_lo, s0, v3
	v_add_co_ci_u32_e64 v2, vcc_lo, s1, 0, vcc_lo
	flat_load_b32 v4, v[1:2]
	s_waitcnt vmcnt(0) lgkmcnt(0)
	v_lshl_add_u32 v4, v4, 1, v4
	v_lshlrev_b32_e32 v0, 2, v0
	ds_store_b32 v0, v4
	ds_load_b32 v1, v0
	s_waitcnt lgkmcnt(0)
	v_lshlrev_b32_e32 v1, 1, v1
	ds_store_b32 v0, v1
	ds_load_b32 v0, v0
	s_waitcnt lgkmcnt(0)
	v_add_nc_u32_e32 v0, 3, v0
	global_store_b32 v3, v0, s[0:1]
	s_endpgm
