; 17 instructions, 15 SGPRs, 3 VGPRs, 1200 bytes of scratch
lookup:
	s_add_u32 s0, s0, s6
	s_addc_u32 s1, s1, 0
	s_load_dwordx2 s[6:7], s[4:5], 0x0
	s_mov_b32 s10, 0
.L0_0:
	s_lshl_b32 s9, s10, 2
	v_sub_u32_e32 v1, s10, v0
	v_mov_b32_e32 v2, s9
	buffer_store_dword v1, v2, s[0:3], 0 offen
	s_add_i32 s10, s10, 1
	s_cmpk_lt_u32 s10, 0x12c
	s_cbranch_scc1 .L0_0
	v_lshlrev_b32_e32 v1, 3, v0
	buffer_load_dword v1, v1, s[0:3], 0 offen
	v_lshlrev_b32_e32 v0, 2, v0
	s_waitcnt vmcnt(0) lgkmcnt(0)
	global_store_dword v0, v1, s[6:7]
	s_endpgm
