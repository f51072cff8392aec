; 29 instructions, 14 SGPRs, 14 VGPRs
multiply:
	s_load_b128 s[4:7], s[0:1], 0x0
	s_load_b32 s11, s[0:1], 0x10
	v_mov_b32_e32 v1, 0
	v_mov_b32_e32 v2, 0
	v_mov_b32_e32 v3, 0
	v_mov_b32_e32 v4, 0
	v_mov_b32_e32 v5, 0
	v_mov_b32_e32 v6, 0
	v_mov_b32_e32 v7, 0
	v_mov_b32_e32 v8, 0
	s_mov_b32 s9, 0
	v_mov_b32_e32 v13, v0
.L0_0:
	s_wait_kmcnt 0x0
	s_delay_alu instid0(VALU_DEP_1)
	v_mad_co_i64_i32 v[9:10], vcc, v13, 16, s[4:5]
	global_load_b128 v[9:12], v[9:10], off
	s_wait_loadcnt 0x0
	v_wmma_f32_16x16x16_f16 v[1:4], v[9:10], v[9:10], v[1:4]
	v_add_nc_u32_e32 v13, 64, v13
	v_wmma_f32_16x16x16_f16 v[1:4], v[9:10], v[11:12], v[1:4]
	v_wmma_f32_16x16x16_f16 v[5:8], v[11:12], v[9:10], v[5:8]
	v_wmma_f32_16x16x16_f16 v[5:8], v[11:12], v[11:12], v[5:8]
	s_add_co_i32 s9, s9, 1
	s_cmp_lt_u32 s9, s11
	s_cbranch_scc1 .L0_0
	v_lshlrev_b32_e32 v0, 5, v0
	global_store_b128 v0, v[1:4], s[6:7]
	global_store_b128 v0, v[5:8], s[6:7] offset:16
	s_endpgm
