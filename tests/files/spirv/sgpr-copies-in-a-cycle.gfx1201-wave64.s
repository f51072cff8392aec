; 20 instructions, 12 SGPRs, 2 VGPRs
_amdgpu_cs_main:
	s_getpc_b64 s[4:5]
	s_sext_i32_i16 s5, s5
	s_mov_b32 s4, s1
	s_mov_b32 s11, 1
	s_mov_b32 s10, 2
.L0_0:
	s_cvt_f32_u32 s9, s10
	s_mul_f32 s9, s9, s2
	s_cvt_u32_f32 s9, s9
	s_add_co_i32 s8, s11, s9
	s_cmp_lt_u32 s8, 20
	s_cbranch_scc0 .L0_1
	s_mov_b32 s11, s10
	s_mov_b32 s10, s8
	s_branch .L0_0
.L0_1:
	s_load_b128 s[4:7], s[4:5], 0x0
	v_add_nc_u32_e32 v1, s11, v0
	v_lshlrev_b32_e32 v0, 2, v0
	s_wait_kmcnt 0x0
	buffer_store_b32 v1, v0, s[4:7], null offen
	s_endpgm
