; 19 instructions, 17 SGPRs, 4 VGPRs
count:
	s_load_dwordx4 s[8:11], s[4:5], 0x0
	v_lshlrev_b32_e32 v1, 2, v0
	v_mov_b32_e32 v3, 0
	s_mov_b32 s14, 0
.L0_0:
	v_cmp_lt_u32_e32 vcc_lo, s14, v0
	s_and_saveexec_b32 s13, vcc_lo
	s_cbranch_execz .L0_1
	v_add_nc_u32_e32 v3, 1, v3
	v_mov_b32_e32 v2, 0x63
	s_waitcnt lgkmcnt(0)
	global_store_dword v1, v2, s[8:9]
	s_waitcnt_vscnt null, 0x0
.L0_1:
	s_mov_b32 exec_lo, s13
	s_add_i32 s14, s14, 1
	s_waitcnt lgkmcnt(0)
	s_cmp_lt_u32 s14, s10
	s_cbranch_scc1 .L0_0
	global_store_dword v1, v3, s[8:9]
	s_endpgm
