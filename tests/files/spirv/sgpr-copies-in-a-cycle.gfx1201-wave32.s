; 21 instructions, 7 SGPRs, 2 VGPRs
_amdgpu_cs_main:
	s_getpc_b64 s[4:5]
	s_sext_i32_i16 s5, s5
	s_mov_b32 s4, s1
	s_mov_b32 s1, 1
	s_mov_b32 s3, 2
	s_mov_b32 s6, s1
.L0_0:
	s_cvt_f32_u32 s1, s3
	s_mul_f32 s1, s1, s2
	s_cvt_u32_f32 s1, s1
	s_add_co_i32 s0, s6, s1
	s_cmp_lt_u32 s0, 20
	s_cbranch_scc0 .L0_1
	s_mov_b32 s6, s3
	s_mov_b32 s3, s0
	s_branch .L0_0
.L0_1:
	s_load_b128 s[0:3], s[4:5], 0x0
	v_add_nc_u32_e32 v1, s6, v0
	v_lshlrev_b32_e32 v0, 2, v0
	s_wait_kmcnt 0x0
	buffer_store_b32 v1, v0, s[0:3], null offen
	s_endpgm
