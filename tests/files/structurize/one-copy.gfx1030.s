; 27 instructions, 12 SGPRs, 2 VGPRs
sum_until:
	s_load_dwordx4 s[0:3], s[4:5], 0x0
	v_mov_b32_e32 v1, 0
	s_mov_b32 s4, 0
	s_mov_b32 s8, exec_lo
.L0_0:
	v_cmp_lt_u32_e32 vcc_lo, s4, v0
	s_andn2_b32 s9, exec_lo, vcc_lo
	s_and_b32 exec_lo, exec_lo, vcc_lo
	s_cbranch_execz .L0_1
	s_ashr_i32 s5, s4, 31
	s_lshl_b64 s[6:7], s[4:5], 2
	s_waitcnt lgkmcnt(0)
	s_add_u32 s6, s2, s6
	s_addc_u32 s7, s3, s7
	s_load_dword s5, s[6:7], 0x0
	s_waitcnt lgkmcnt(0)
	v_add_nc_u32_e32 v1, s5, v1
	v_cmpx_ge_u32_e32 0x64, v1
.L0_1:
	s_or_b32 exec_lo, exec_lo, s9
	s_cbranch_execz .L0_2
	s_add_i32 s4, s4, 1
	v_cmpx_le_u32_e32 s4, v0
	s_cbranch_execnz .L0_0
.L0_2:
	s_mov_b32 exec_lo, s8
	v_lshlrev_b32_e32 v0, 2, v0
	s_waitcnt lgkmcnt(0)
	global_store_dword v0, v1, s[0:1]
	s_endpgm
