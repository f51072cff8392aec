; 17 instructions, 17 SGPRs, 4 VGPRs
k:
	s_load_b64 s[0:1], s[0:1], 0x0
	v_lshlrev_b32_e64 v2, v0, 1
	v_lshlrev_b32_e32 v3, 2, v0
	s_delay_alu instid0(VALU_DEP_2) | instskip(NEXT) | instid1(VALU_DEP_1)
	v_cvt_f32_u32_e32 v2, v2
	v_mov_b32_dpp v2, v2 quad_perm:[3,2,1,0] row_mask:0xf bank_mask:0xf
	s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_3) | instid1(VALU_DEP_1)
	v_rcp_f32_e32 v1, v2
	s_waitcnt_depctr depctr_va_vdst(0)
	v_add_f32_e32 v1, v1, v1
	v_readfirstlane_b32 s16, v0
	v_readlane_b32 s16, v1, s16
	s_delay_alu instid0(VALU_DEP_1)
	v_mov_b32_e32 v0, s16
	s_waitcnt lgkmcnt(0)
	global_store_b32 v3, v0, s[0:1]
	s_endpgm
