; 17 instructions, 48 SGPRs, 41 VGPRs, 16 bytes of scratch
count:
	s_add_u32 flat_scratch_lo, s6, s8
	s_addc_u32 flat_scratch_hi, s7, 0
	s_add_u32 s0, s0, s8
	s_addc_u32 s1, s1, 0
	v_mov_b32_e32 v40, v0
	s_movk_i32 s32, 0x400
	s_load_dwordx4 s[36:39], s[4:5], 0x0
	v_lshlrev_b32_e32 v0, 1, v40
	s_getpc_b64 s[40:41]
	s_add_u32 s40, s40, even@rel32@lo+4
	s_addc_u32 s41, s41, even@rel32@hi+12
	s_waitcnt lgkmcnt(0)
	s_mov_b32 s16, s38
	s_swappc_b64 s[30:31], s[40:41]
	v_lshlrev_b32_e32 v1, 2, v40
	global_store_dword v1, v0, s[36:37]
	s_endpgm

; 10 instructions, 46 SGPRs, 1 VGPRs
even:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	s_cmp_lg_u32 s16, 0
	s_cbranch_scc0 .L1_0
	s_add_i32 s16, s16, -1
	v_add_u32_e32 v0, 1, v0
	s_getpc_b64 s[40:41]
	s_add_u32 s40, s40, odd@rel32@lo+4
	s_addc_u32 s41, s41, odd@rel32@hi+12
	s_setpc_b64 s[40:41]
.L1_0:
	s_setpc_b64 s[30:31]

; 7 instructions, 46 SGPRs, 1 VGPRs
odd:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	s_add_i32 s16, s16, -1
	v_add_u32_e32 v0, 2, v0
	s_getpc_b64 s[40:41]
	s_add_u32 s40, s40, even@rel32@lo+4
	s_addc_u32 s41, s41, even@rel32@hi+12
	s_setpc_b64 s[40:41]
