; 15 instructions, 12 SGPRs, 4 VGPRs
k:
	s_load_dwordx2 s[0:1], s[4:5], 0x0
	v_lshlrev_b32_e32 v3, 2, v0
	v_lshlrev_b32_e64 v2, v0, 1
	v_cvt_f32_u32_e32 v2, v2
	s_nop 1
	v_mov_b32_dpp v2, v2 quad_perm:[3,2,1,0] row_mask:0xf bank_mask:0xf
	v_rcp_f32_e32 v1, v2
	v_add_f32_e32 v1, v1, v1
	v_readfirstlane_b32 s7, v0
	s_nop 3
	v_readlane_b32 s7, v1, s7
	v_mov_b32_e32 v0, s7
	s_waitcnt lgkmcnt(0)
	global_store_dword v3, v0, s[0:1]
	s_endpgm
