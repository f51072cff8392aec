; 15 instructions, 46 SGPRs, 2 VGPRs
twice:
	v_mov_b32_e32 v1, v0
	s_load_dwordx2 s[6:7], s[4:5], 0x0
	s_getpc_b64 s[40:41]
	s_add_u32 s40, s40, square@rel32@lo+4
	s_addc_u32 s41, s41, square@rel32@hi+12
	v_mov_b32_e32 v0, v1
	s_swappc_b64 s[30:31], s[40:41]
	s_getpc_b64 s[40:41]
	s_add_u32 s40, s40, square@rel32@lo+4
	s_addc_u32 s41, s41, square@rel32@hi+12
	s_swappc_b64 s[30:31], s[40:41]
	v_add_u32_e32 v0, v0, v1
	v_lshlrev_b32_e32 v1, 2, v1
	global_store_dword v1, v0, s[6:7]
	s_endpgm

; 3 instructions, 37 SGPRs, 1 VGPRs
square:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	v_mul_lo_u32 v0, v0, v0
	s_setpc_b64 s[30:31]
