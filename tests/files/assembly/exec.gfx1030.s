; 23 instructions, 13 SGPRs, 3 VGPRs
k:
	s_load_dwordx2 s[0:1], s[4:5], 0x0
	v_lshlrev_b32_e32 v2, 2, v0
	v_cmp_ne_u32_e32 vcc_lo, 0, v0
	v_mov_b32_e32 v1, 9
	s_and_saveexec_b32 s10, vcc_lo
	s_cbranch_execz .L0_1
	v_mov_b32_e32 v1, v0
	s_mov_b32 s9, exec_lo
	v_cmpx_lt_u32_e32 2, v1
	v_mov_b32_e32 v1, 0xffffffa4
	s_mov_b32 exec_lo, s9
	v_add_nc_u32_e32 v1, 0x64, v1
	s_mov_b32 s7, exec_lo
	v_cmp_eq_u32_e32 vcc_lo, 5, v0
	s_and_saveexec_b32 s8, vcc_lo
	s_cbranch_execz .L0_0
	v_mov_b32_e32 v1, 0x3e9
.L0_0:
	s_mov_b32 exec_lo, s8
	s_mov_b32 exec_lo, s7
.L0_1:
	s_mov_b32 exec_lo, s10
	s_waitcnt lgkmcnt(0)
	global_store_dword v2, v1, s[0:1]
	s_endpgm
