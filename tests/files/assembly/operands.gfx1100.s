; 21 instructions, 21 SGPRs, 6 VGPRs
k:
	s_load_b128 s[16:19], s[0:1], 0x0
	s_mov_b32 s20, 3
	v_lshlrev_b32_e32 v2, 2, v0
	s_waitcnt lgkmcnt(0)
	s_mul_i32 s20, s18, s20
	v_lshlrev_b32_e32 v4, 2, v0
	v_mul_u32_u24_e32 v3, s20, v0
	v_mov_b32_e32 v5, 0x3e8
	s_delay_alu instid0(VALU_DEP_3) | instskip(NEXT) | instid1(VALU_DEP_1)
	v_mov_b32_e32 v1, v4
	v_mad_u32_u24 v1, v1, 2, v5
	v_mul_u32_u24_e32 v0, 3, v0
	s_delay_alu instid0(VALU_DEP_2) | instskip(NEXT) | instid1(VALU_DEP_1)
	v_add_nc_u32_e32 v3, v1, v3
	v_sub_nc_u32_e32 v3, v3, v4
	s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_1) | instid1(VALU_DEP_1)
	v_sub_nc_u32_e32 v3, v3, v0
	v_mov_b32_e32 v0, 61
	v_mad_u32_u24 v0, v0, 2, v3
	global_store_b32 v2, v0, s[16:17]
	s_endpgm
