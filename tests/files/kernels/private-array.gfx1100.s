; 15 instructions, 19 SGPRs, 2 VGPRs, 1200 bytes of scratch
lookup:
	s_load_b64 s[0:1], s[0:1], 0x0
	s_mov_b32 s18, 0
.L0_0:
	s_delay_alu instid0(SALU_CYCLE_1)
	v_sub_nc_u32_e32 v1, s18, v0
	s_lshl_b32 s17, s18, 2
	scratch_store_b32 off, v1, s17
	s_add_i32 s18, s18, 1
	s_cmpk_lt_u32 s18, 0x12c
	s_cbranch_scc1 .L0_0
	v_lshlrev_b32_e32 v1, 3, v0
	scratch_load_b32 v1, v1, off
	v_lshlrev_b32_e32 v0, 2, v0
	s_waitcnt vmcnt(0) lgkmcnt(0)
	global_store_b32 v0, v1, s[0:1]
	s_endpgm
