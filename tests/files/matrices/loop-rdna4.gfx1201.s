; 33 instructions, 14 SGPRs, 26 VGPRs
multiply:
	s_load_b128 s[4:7], s[0:1], 0x0
	s_load_b32 s11, s[0:1], 0x10
	v_dual_mov_b32 v1, 0 :: v_dual_mov_b32 v2, 0
	v_dual_mov_b32 v3, 0 :: v_dual_mov_b32 v4, 0
	v_dual_mov_b32 v5, 0 :: v_dual_mov_b32 v6, 0
	v_dual_mov_b32 v7, 0 :: v_dual_mov_b32 v8, 0
	v_dual_mov_b32 v9, 0 :: v_dual_mov_b32 v10, 0
	v_dual_mov_b32 v11, 0 :: v_dual_mov_b32 v12, 0
	v_dual_mov_b32 v13, 0 :: v_dual_mov_b32 v14, 0
	v_dual_mov_b32 v15, 0 :: v_dual_mov_b32 v16, 0
	s_mov_b32 s9, 0
	v_mov_b32_e32 v25, v0
.L0_0:
	s_wait_kmcnt 0x0
	s_delay_alu instid0(VALU_DEP_1)
	v_mad_co_i64_i32 v[21:22], vcc_lo, v25, 32, s[4:5]
	s_clause 0x1
	global_load_b128 v[17:20], v[21:22], off
	global_load_b128 v[21:24], v[21:22], off offset:16
	s_wait_loadcnt 0x0
	v_wmma_f32_16x16x16_f16 v[1:8], v[17:20], v[17:20], v[1:8]
	v_add_nc_u32_e32 v25, 32, v25
	v_wmma_f32_16x16x16_f16 v[1:8], v[17:20], v[21:24], v[1:8]
	v_wmma_f32_16x16x16_f16 v[9:16], v[21:24], v[17:20], v[9:16]
	v_wmma_f32_16x16x16_f16 v[9:16], v[21:24], v[21:24], v[9:16]
	s_add_co_i32 s9, s9, 1
	s_cmp_lt_u32 s9, s11
	s_cbranch_scc1 .L0_0
	v_lshlrev_b32_e32 v0, 6, v0
	global_store_b128 v0, v[1:4], s[6:7]
	global_store_b128 v0, v[5:8], s[6:7] offset:16
	global_store_b128 v0, v[9:12], s[6:7] offset:32
	global_store_b128 v0, v[13:16], s[6:7] offset:48
	s_endpgm
