; 39 instructions, 22 SGPRs, 2 VGPRs
parity_until:
	s_load_dwordx4 s[8:11], s[4:5], 0x0
	s_mov_b64 s[12:13], 0
	s_mov_b32 s6, 0
	s_movk_i32 s17, 0x64
	s_mov_b64 s[0:1], exec
.L0_0:
	v_cmp_lt_u32_e32 vcc, s6, v0
	s_and_b64 s[4:5], s[12:13], exec
	s_andn2_b64 s[2:3], s[2:3], exec
	s_or_b64 s[2:3], s[2:3], s[4:5]
	s_andn2_b64 s[4:5], exec, vcc
	s_and_b64 exec, exec, vcc
	s_cbranch_execz .L0_1
	s_ashr_i32 s7, s6, 31
	s_lshl_b64 s[14:15], s[6:7], 2
	s_waitcnt lgkmcnt(0)
	s_add_u32 s14, s10, s14
	s_addc_u32 s15, s11, s15
	s_load_dword s16, s[14:15], 0x0
	s_not_b64 s[12:13], s[12:13]
	s_waitcnt lgkmcnt(0)
	v_add_u32_e32 v1, s16, v0
	v_cmp_ge_u32_e32 vcc, s17, v1
	s_and_b64 s[12:13], s[12:13], exec
	s_andn2_b64 s[2:3], s[2:3], exec
	s_or_b64 s[2:3], s[2:3], s[12:13]
	s_and_b64 exec, exec, vcc
.L0_1:
	s_or_b64 exec, exec, s[4:5]
	s_cbranch_execz .L0_2
	s_add_i32 s6, s6, 1
	v_cmpx_le_u32_e32 vcc, s6, v0
	s_cbranch_execz .L0_2
	s_mov_b64 s[12:13], s[2:3]
	s_branch .L0_0
.L0_2:
	s_mov_b64 exec, s[0:1]
	v_cndmask_b32_e64 v1, 7, 9, s[2:3]
	v_lshlrev_b32_e32 v0, 2, v0
	s_waitcnt lgkmcnt(0)
	global_store_dword v0, v1, s[8:9]
	s_endpgm
