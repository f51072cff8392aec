; 29 instructions, 20 SGPRs, 5 VGPRs
k:
	v_mov_b32_e32 v1, v0
	s_load_b128 s[16:19], s[0:1], 0x0
	s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_1) | instid1(VALU_DEP_1)
	v_lshlrev_b32_e32 v4, 2, v1
	v_mov_b32_e32 v0, 0x64
	v_mov_b32_e32 v2, v0
	v_mov_b32_e32 v0, v1
	s_delay_alu instid0(VALU_DEP_1)
	v_mul_u32_u24_e32 v0, 10, v0
	s_mov_b32 s4, 1
	s_mov_b32 s5, 2
	s_mov_b32 s6, 3
	s_waitcnt lgkmcnt(0)
	s_mov_b32 s7, s18
	s_mul_i32 s0, s5, s7
	s_lshl_b32 s1, s4, s6
	v_add_nc_u32_e32 v2, v2, v0
	s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_1)
	v_dual_mov_b32 v0, v2 :: v_dual_add_nc_u32 v3, s0, v1
	v_dual_mov_b32 v2, v3 :: v_dual_mov_b32 v3, v0
	s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_1) | instid1(VALU_DEP_1)
	v_mad_u32_u24 v0, v3, 1, v2
	v_mov_b32_e32 v1, s1
	v_lshlrev_b32_e32 v1, 2, v1
	s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_1)
	v_mad_u32_u24 v2, v1, 1, v0
	v_add_nc_u32_e32 v2, 12, v2
	global_store_b32 v4, v2, s[16:17]
	s_endpgm
