; 20 instructions, 44 SGPRs, 2 VGPRs
twice:
	v_mov_b32_e32 v1, v0
	s_load_b64 s[0:1], s[0:1], 0x0
	s_getpc_b64 s[40:41]
	s_sext_i32_i16 s41, s41
	s_add_co_u32 s40, s40, square@rel32@lo+8
	s_add_co_ci_u32 s41, s41, square@rel32@hi+16
	v_mov_b32_e32 v0, v1
	s_swappc_b64 s[30:31], s[40:41]
	s_getpc_b64 s[40:41]
	s_wait_alu depctr_sa_sdst(0)
	s_sext_i32_i16 s41, s41
	s_add_co_u32 s40, s40, square@rel32@lo+12
	s_wait_alu depctr_sa_sdst(0)
	s_add_co_ci_u32 s41, s41, square@rel32@hi+24
	s_wait_alu depctr_sa_sdst(0)
	s_swappc_b64 s[30:31], s[40:41]
	v_add_nc_u32_e32 v0, v0, v1
	v_lshlrev_b32_e32 v1, 2, v1
	global_store_b32 v1, v0, s[0:1]
	s_endpgm

; 7 instructions, 33 SGPRs, 1 VGPRs
square:
	s_wait_loadcnt_dscnt 0x0
	s_wait_samplecnt 0x0
	s_wait_kmcnt 0x0
	s_wait_expcnt 0x0
	s_wait_bvhcnt 0x0
	v_mul_lo_u32 v0, v0, v0
	s_setpc_b64 s[30:31]
