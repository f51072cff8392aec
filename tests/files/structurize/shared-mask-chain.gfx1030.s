; 39 instructions, 14 SGPRs, 2 VGPRs
parity_until:
	s_load_dwordx4 s[0:3], s[4:5], 0x0
	s_mov_b32 s5, 0
	s_mov_b32 s4, 0
	s_mov_b32 s8, exec_lo
	s_mov_b32 s11, s5
.L0_0:
	v_cmp_lt_u32_e32 vcc_lo, s4, v0
	s_and_b32 s5, s11, exec_lo
	s_andn2_b32 s10, s9, exec_lo
	s_or_b32 s9, s10, s5
	s_andn2_b32 s10, exec_lo, vcc_lo
	s_and_b32 exec_lo, exec_lo, vcc_lo
	s_cbranch_execz .L0_1
	s_ashr_i32 s5, s4, 31
	s_lshl_b64 s[6:7], s[4:5], 2
	s_waitcnt lgkmcnt(0)
	s_add_u32 s6, s2, s6
	s_addc_u32 s7, s3, s7
	s_load_dword s6, s[6:7], 0x0
	s_not_b32 s5, s11
	s_waitcnt lgkmcnt(0)
	v_add_nc_u32_e32 v1, s6, v0
	v_cmp_ge_u32_e32 vcc_lo, 0x64, v1
	s_and_b32 s5, s5, exec_lo
	s_andn2_b32 s6, s9, exec_lo
	s_or_b32 s9, s6, s5
	s_and_b32 exec_lo, exec_lo, vcc_lo
.L0_1:
	s_or_b32 exec_lo, exec_lo, s10
	s_cbranch_execz .L0_2
	s_add_i32 s4, s4, 1
	v_cmpx_le_u32_e32 s4, v0
	s_cbranch_execz .L0_2
	s_mov_b32 s11, s9
	s_branch .L0_0
.L0_2:
	s_mov_b32 exec_lo, s8
	v_cndmask_b32_e64 v1, 7, 9, s9
	v_lshlrev_b32_e32 v0, 2, v0
	s_waitcnt lgkmcnt(0)
	global_store_dword v0, v1, s[0:1]
	s_endpgm
