; 43 instructions, 27 SGPRs, 27 VGPRs
_amdgpu_cs_main:
	s_getpc_b64 s[4:5]
	s_mov_b32 s4, s1
	s_load_b256 s[16:23], s[4:5], 0x10
	v_mbcnt_lo_u32_b32 v24, -1, 0
	v_dual_mov_b32 v0, 0 :: v_dual_mov_b32 v1, 0
	v_dual_mov_b32 v2, 0 :: v_dual_mov_b32 v3, 0
	v_dual_mov_b32 v4, 0 :: v_dual_mov_b32 v5, 0
	v_dual_mov_b32 v6, 0 :: v_dual_mov_b32 v7, 0
	s_mov_b32 s26, 0
	v_and_b32_e32 v25, 15, v24
	s_delay_alu instid0(VALU_DEP_1)
	v_lshlrev_b32_e32 v26, 5, v25
.L0_0:
	s_mul_i32 s25, s26, 0x220
	s_delay_alu instid0(VALU_DEP_1)
	v_lshl_add_u32 v12, s26, 9, v26
	v_add_nc_u32_e32 v20, s25, v26
	s_waitcnt lgkmcnt(0)
	s_clause 0x1
	buffer_load_b128 v[8:11], v12, s[16:19], 0 offen
	buffer_load_b128 v[12:15], v12, s[16:19], 0 offen offset:16
	s_clause 0x1
	buffer_load_b128 v[16:19], v20, s[20:23], 0 offen
	buffer_load_b128 v[20:23], v20, s[20:23], 0 offen offset:16
	s_waitcnt vmcnt(0)
	v_wmma_f16_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7]
	s_add_i32 s26, s26, 1
	s_cmp_lt_u32 s26, s2
	s_cbranch_scc1 .L0_0
	s_load_b128 s[16:19], s[4:5], 0x0
	v_lshrrev_b32_e32 v8, 4, v24
	s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_1)
	v_lshlrev_b32_e32 v8, 5, v8
	v_lshl_add_u32 v8, v25, 1, v8
	s_waitcnt lgkmcnt(0)
	buffer_store_b16 v0, v8, s[16:19], 0 offen
	buffer_store_b16 v1, v8, s[16:19], 0 offen offset:64
	buffer_store_b16 v2, v8, s[16:19], 0 offen offset:128
	buffer_store_b16 v3, v8, s[16:19], 0 offen offset:192
	buffer_store_b16 v4, v8, s[16:19], 0 offen offset:256
	buffer_store_b16 v5, v8, s[16:19], 0 offen offset:320
	buffer_store_b16 v6, v8, s[16:19], 0 offen offset:384
	buffer_store_b16 v7, v8, s[16:19], 0 offen offset:448
	s_endpgm
