; 20 instructions, 14 SGPRs, 2 VGPRs
_amdgpu_cs_main:
	s_getpc_b64 s[4:5]
	s_mov_b32 s4, s1
	s_mov_b32 s11, 1
	s_mov_b32 s10, 2
.L0_0:
	v_cvt_f32_u32_e32 v1, s10
	v_mul_f32_e32 v1, s2, v1
	v_cvt_u32_f32_e32 v1, v1
	v_readfirstlane_b32 s9, v1
	s_add_i32 s8, s11, s9
	s_cmp_lt_u32 s8, 20
	s_cbranch_scc0 .L0_1
	s_mov_b32 s11, s10
	s_mov_b32 s10, s8
	s_branch .L0_0
.L0_1:
	s_load_dwordx4 s[4:7], s[4:5], 0x0
	v_add_i32_e32 v1, vcc, s11, v0
	v_lshlrev_b32_e32 v0, 2, v0
	s_waitcnt lgkmcnt(0)
	buffer_store_dword v1, v0, s[4:7], 0 offen
	s_endpgm
