; 19 instructions, 16 SGPRs, 2 VGPRs
k:
	s_load_dwordx4 s[8:11], s[4:5], 0x0
	v_lshlrev_b32_e32 v1, 2, v0
	v_add_u32_e32 v0, 1, v0
	s_waitcnt lgkmcnt(0)
	s_mov_b32 s0, s10
	s_cmp_eq_u32 s0, 0
	s_cbranch_scc1 .L0_1
.L0_0:
	v_lshlrev_b32_e32 v0, 1, v0
	s_sub_u32 s0, s0, 1
	s_cmp_lg_u32 s0, 0
	s_cbranch_scc1 .L0_0
.L0_1:
	s_cmp_eq_u32 s10, 0
	s_cbranch_scc1 .L0_3
.L0_2:
	v_lshlrev_b32_e32 v0, 1, v0
	s_sub_u32 s10, s10, 1
	s_cmp_lg_u32 s10, 0
	s_cbranch_scc1 .L0_2
.L0_3:
	global_store_dword v1, v0, s[8:9]
	s_endpgm
