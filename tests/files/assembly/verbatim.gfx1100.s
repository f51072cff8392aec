; 17 instructions, 16 SGPRs, 8 VGPRs
k:
	s_load_b64 s[0:1], s[0:1], 0x0
	s_mov_b32 s8, 0x1234
	s_cmp_lg_u32 s8, 0
	s_cmp_lg_u32 s8, 0
	s_waitcnt vmcnt(3)
	v_mov_b32_e64 v4, 0
	v_mov_b32_e32 v5, 1
	v_mov_b32_e32 v6, 2
	s_waitcnt lgkmcnt(0)
	global_load_b32 v5, v4, s[0:1]
	s_waitcnt vmcnt(0)
	v_dual_mov_b32 v4, v6 :: v_dual_mov_b32 v7, v5
	s_delay_alu instid0(VALU_DEP_1)
	v_add_nc_u32_e32 v1, v4, v7
	v_mov_b32_e32 v0, 0
	global_store_b32 v0, v1, s[0:1]
	s_endpgm
