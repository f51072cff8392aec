; 27 instructions, 20 SGPRs, 3 VGPRs
twins:
	s_load_dwordx4 s[8:11], s[4:5], 0x0
	v_mov_b32_e32 v2, 9
	s_mov_b32 s16, 0
	v_mov_b32_e32 v1, v0
	s_mov_b32 s17, exec_lo
.L0_0:
	v_cmp_lt_u32_e32 vcc_lo, s16, v0
	s_andn2_b32 s15, exec_lo, vcc_lo
	s_and_b32 exec_lo, exec_lo, vcc_lo
	v_add_nc_u32_e32 v2, 2, v1
	v_min_u32_e32 v1, 4, v2
	v_cmp_ge_u32_e32 vcc_lo, 3, v2
	v_mov_b32_e32 v2, v1
	s_and_b32 exec_lo, exec_lo, vcc_lo
	s_or_b32 exec_lo, exec_lo, s15
	s_cbranch_execz .L0_1
	s_add_i32 s16, s16, 1
	s_waitcnt lgkmcnt(0)
	s_cmp_lt_u32 s16, s10
	s_cbranch_scc1 .L0_0
.L0_1:
	s_mov_b32 exec_lo, s17
	v_lshlrev_b32_e32 v0, 3, v0
	s_waitcnt lgkmcnt(0)
	global_store_dword v0, v1, s[8:9]
	s_waitcnt_vscnt null, 0x0
	global_store_dword v0, v2, s[8:9] offset:4
	s_waitcnt_vscnt null, 0x0
	s_endpgm
