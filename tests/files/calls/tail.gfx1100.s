; 15 instructions, 44 SGPRs, 41 VGPRs, 16 bytes of scratch
count:
	v_mov_b32_e32 v40, v0
	s_mov_b32 s32, 16
	s_load_b128 s[36:39], s[0:1], 0x0
	s_delay_alu instid0(VALU_DEP_1)
	v_lshlrev_b32_e32 v0, 1, v40
	s_getpc_b64 s[40:41]
	s_add_u32 s40, s40, even@rel32@lo+4
	s_addc_u32 s41, s41, even@rel32@hi+12
	s_waitcnt lgkmcnt(0)
	s_mov_b32 s0, s38
	s_swappc_b64 s[30:31], s[40:41]
	s_waitcnt_depctr depctr_va_vdst(0)
	v_lshlrev_b32_e32 v1, 2, v40
	global_store_b32 v1, v0, s[36:37]
	s_endpgm

; 12 instructions, 44 SGPRs, 1 VGPRs
even:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	s_cmp_lg_u32 s0, 0
	s_cbranch_scc0 .L1_0
	s_add_i32 s0, s0, -1
	s_waitcnt_depctr depctr_va_vdst(0)
	v_add_nc_u32_e32 v0, 1, v0
	s_getpc_b64 s[40:41]
	s_add_u32 s40, s40, odd@rel32@lo+4
	s_addc_u32 s41, s41, odd@rel32@hi+12
	s_setpc_b64 s[40:41]
.L1_0:
	s_waitcnt_depctr depctr_va_vdst(0)
	s_setpc_b64 s[30:31]

; 8 instructions, 44 SGPRs, 1 VGPRs
odd:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	s_add_i32 s0, s0, -1
	s_waitcnt_depctr depctr_va_vdst(0)
	v_add_nc_u32_e32 v0, 2, v0
	s_getpc_b64 s[40:41]
	s_add_u32 s40, s40, even@rel32@lo+4
	s_addc_u32 s41, s41, even@rel32@hi+12
	s_setpc_b64 s[40:41]
