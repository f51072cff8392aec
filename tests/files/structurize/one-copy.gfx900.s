; 29 instructions, 18 SGPRs, 2 VGPRs
sum_until:
	s_load_dwordx4 s[8:11], s[4:5], 0x0
	v_mov_b32_e32 v1, 0
	s_mov_b32 s4, 0
	s_movk_i32 s13, 0x64
	s_mov_b64 s[0:1], exec
.L0_0:
	v_cmp_lt_u32_e32 vcc, s4, v0
	s_andn2_b64 s[2:3], exec, vcc
	s_and_b64 exec, exec, vcc
	s_cbranch_execz .L0_1
	s_ashr_i32 s5, s4, 31
	s_lshl_b64 s[6:7], s[4:5], 2
	s_waitcnt lgkmcnt(0)
	s_add_u32 s6, s10, s6
	s_addc_u32 s7, s11, s7
	s_load_dword s12, s[6:7], 0x0
	s_waitcnt lgkmcnt(0)
	v_add_u32_e32 v1, s12, v1
	v_cmpx_ge_u32_e32 vcc, s13, v1
.L0_1:
	s_or_b64 exec, exec, s[2:3]
	s_cbranch_execz .L0_2
	s_add_i32 s4, s4, 1
	v_cmpx_le_u32_e32 vcc, s4, v0
	s_cbranch_execnz .L0_0
.L0_2:
	s_mov_b64 exec, s[0:1]
	v_lshlrev_b32_e32 v0, 2, v0
	s_waitcnt lgkmcnt(0)
	s_nop 0
	global_store_dword v0, v1, s[8:9]
	s_endpgm
