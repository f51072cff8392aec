; 29 instructions, 16 SGPRs, 2 VGPRs
sum_until:
	s_load_dwordx4 s[0:3], s[4:5], 0x0
	v_mov_b32_e32 v1, 0
	s_mov_b32 s8, 0
	s_mov_b64 s[4:5], exec
.L0_0:
	v_cmp_lt_u32_e32 vcc, s8, v0
	s_andn2_b64 s[6:7], exec, vcc
	s_and_b64 exec, exec, vcc
	s_cbranch_execz .L0_1
	s_ashr_i32 s9, s8, 31
	s_lshl_b64 s[10:11], s[8:9], 2
	s_waitcnt lgkmcnt(0)
	s_add_u32 s10, s2, s10
	s_addc_u32 s11, s3, s11
	s_load_dword s9, s[10:11], 0x0
	s_waitcnt lgkmcnt(0)
	v_add_u32_e32 v1, s9, v1
	s_movk_i32 s9, 0x64
	v_cmpx_ge_u32_e32 vcc, s9, v1
.L0_1:
	s_or_b64 exec, exec, s[6:7]
	s_cbranch_execz .L0_2
	s_add_i32 s8, s8, 1
	v_cmpx_le_u32_e32 vcc, s8, v0
	s_cbranch_execnz .L0_0
.L0_2:
	s_mov_b64 exec, s[4:5]
	v_lshlrev_b32_e32 v0, 2, v0
	s_waitcnt lgkmcnt(0)
	s_nop 0
	global_store_dword v0, v1, s[0:1]
	s_endpgm
