; 35 instructions, 26 SGPRs, 34 VGPRs
multiply:
	s_load_b128 s[16:19], s[0:1], 0x0
	s_load_b32 s23, s[0:1], 0x10
	v_dual_mov_b32 v1, 0 :: v_dual_mov_b32 v2, 0
	v_dual_mov_b32 v3, 0 :: v_dual_mov_b32 v4, 0
	v_dual_mov_b32 v5, 0 :: v_dual_mov_b32 v6, 0
	v_dual_mov_b32 v7, 0 :: v_dual_mov_b32 v8, 0
	v_dual_mov_b32 v9, 0 :: v_dual_mov_b32 v10, 0
	v_dual_mov_b32 v11, 0 :: v_dual_mov_b32 v12, 0
	v_dual_mov_b32 v13, 0 :: v_dual_mov_b32 v14, 0
	v_dual_mov_b32 v15, 0 :: v_dual_mov_b32 v16, 0
	s_mov_b32 s21, 0
	v_mov_b32_e32 v33, v0
.L0_0:
	s_waitcnt lgkmcnt(0)
	s_delay_alu instid0(VALU_DEP_1)
	v_mad_i64_i32 v[29:30], vcc_lo, v33, 64, s[16:17]
	s_clause 0x3
	global_load_b128 v[17:20], v[29:30], off
	global_load_b128 v[21:24], v[29:30], off offset:16
	global_load_b128 v[25:28], v[29:30], off offset:32
	global_load_b128 v[29:32], v[29:30], off offset:48
	s_waitcnt vmcnt(0)
	v_wmma_f32_16x16x16_f16 v[1:8], v[17:24], v[17:24], v[1:8]
	v_add_nc_u32_e32 v33, 32, v33
	v_wmma_f32_16x16x16_f16 v[1:8], v[17:24], v[25:32], v[1:8]
	v_wmma_f32_16x16x16_f16 v[9:16], v[25:32], v[17:24], v[9:16]
	v_wmma_f32_16x16x16_f16 v[9:16], v[25:32], v[25:32], v[9:16]
	s_add_i32 s21, s21, 1
	s_cmp_lt_u32 s21, s23
	s_cbranch_scc1 .L0_0
	v_lshlrev_b32_e32 v0, 6, v0
	global_store_b128 v0, v[1:4], s[18:19]
	global_store_b128 v0, v[5:8], s[18:19] offset:16
	global_store_b128 v0, v[9:12], s[18:19] offset:32
	global_store_b128 v0, v[13:16], s[18:19] offset:48
	s_endpgm
