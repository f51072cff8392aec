; 199 instructions, 40 SGPRs, 38 VGPRs, 2048 bytes of LDS
_amdgpu_cs_main:
	s_getpc_b64 s[2:3]
	s_mov_b32 s0, s1
	s_mov_b32 s1, s3
	s_load_b128 s[16:19], s[0:1], 0x0
	s_load_b64 s[4:5], s[0:1], 0x10
	v_dual_mov_b32 v32, 4.0 :: v_dual_lshlrev_b32 v29, 4, v0
	s_waitcnt lgkmcnt(0)
	buffer_load_b96 v[22:24], v29, s[16:19], 0 offen
	s_cmp_lg_u64 s[4:5], 0
	s_mov_b32 s20, 0
	s_mov_b32 s21, 0x83000000
	s_mov_b32 s22, -1
	s_mov_b32 s23, 0x810003ff
	s_mov_b32 s24, exec_lo
	s_cbranch_scc0 .L0_7
	s_and_b32 s25, s2, 0xffffff00
	s_cmp_lg_u64 s[4:5], 0
	s_cselect_b32 s0, s4, s25
	s_cselect_b32 s1, s5, s3
	s_load_b32 s25, s[0:1], 0x0
	s_waitcnt lgkmcnt(0)
	s_cselect_b32 s25, s25, 0
	s_waitcnt vmcnt(0)
	v_rcp_f32_e32 v30, v22
	s_add_u32 s0, s0, s25
	s_addc_u32 s1, s1, 0
	v_rcp_f32_e32 v31, v23
	v_rcp_f32_e32 v37, v24
	s_lshr_b64 s[2:3], s[0:1], 3
	v_dual_mov_b32 v7, -1 :: v_dual_lshlrev_b32 v28, 18, v0
	s_and_b32 s25, s3, 0x1fff
	s_cmp_lg_u64 s[4:5], 0
	s_cselect_b32 s26, 5, -2
	v_dual_mov_b32 v8, -1 :: v_dual_mov_b32 v9, -1
	v_mov_b32_e32 v6, s26
	v_dual_mov_b32 v36, -1 :: v_dual_mov_b32 v35, -6
	v_dual_mov_b32 v34, -1 :: v_dual_mov_b32 v33, 40
	v_dual_mov_b32 v10, s2 :: v_dual_mov_b32 v15, s25
	v_dual_mov_b32 v3, 0 :: v_dual_mov_b32 v4, 0
	v_dual_mov_b32 v5, 0 :: v_dual_mov_b32 v32, 4.0
	v_dual_mov_b32 v11, v30 :: v_dual_mov_b32 v12, v31
	v_mov_b32_e32 v13, v37
	v_dual_mov_b32 v25, v22 :: v_dual_mov_b32 v26, v23
	v_mov_b32_e32 v27, v24
.L0_0:
	s_waitcnt vmcnt(0)
	ds_bvh_stack_rtn_b32 v2, v28, v36, v[6:9] offset:4096
	s_waitcnt lgkmcnt(0)
	v_cmp_le_u32_e32 vcc_lo, -2, v2
	v_cmp_le_i32_e64 s28, v28, v34
	s_or_b32 s28, vcc_lo, s28
	s_and_not1_b32 s26, exec_lo, s28
	s_and_b32 exec_lo, exec_lo, s28
	s_cbranch_execz .L0_3
	v_cmpx_ne_u32_e32 -2, v2
	s_cbranch_execz .L0_3
	v_cmp_eq_u32_e32 vcc_lo, -1, v2
	v_dual_mov_b32 v0, -1 :: v_dual_mov_b32 v1, 40
	v_dual_mov_b32 v9, s2 :: v_dual_mov_b32 v14, s25
	v_dual_mov_b32 v6, 0 :: v_dual_mov_b32 v7, 0
	v_mov_b32_e32 v8, 0
	s_and_not1_b32 s28, exec_lo, vcc_lo
	s_and_not0_saveexec_b32 s37, vcc_lo
	v_dual_mov_b32 v11, v30 :: v_dual_mov_b32 v12, v31
	v_mov_b32_e32 v13, v37
	v_mov_b32_e32 v15, v14
	v_dual_mov_b32 v25, v22 :: v_dual_mov_b32 v26, v23
	v_mov_b32_e32 v27, v24
	v_dual_mov_b32 v33, v1 :: v_dual_mov_b32 v34, v0
	s_and_not1_b32 exec_lo, s37, exec_lo
	s_cbranch_execz .L0_2
	v_not_b32_e32 v14, v35
	v_add_nc_u32_e32 v28, 1, v28
	v_dual_mov_b32 v6, v3 :: v_dual_mov_b32 v7, v4
	v_dual_mov_b32 v8, v5 :: v_dual_mov_b32 v9, v10
.L0_1:
	s_delay_alu instid0(VALU_DEP_4) | instskip(SKIP_1) | instid1(VALU_DEP_3)
	v_cmp_eq_u32_e64 s35, v14, 5
	v_lshrrev_b32_e32 v0, 3, v33
	v_cndmask_b32_e64 v9, v9, s2, s35
	s_delay_alu instid0(VALU_DEP_2) | instskip(NEXT) | instid1(VALU_DEP_2)
	v_cndmask_b32_e64 v4, v14, v0, s35
	v_and_b32_e32 v0, -8, v9
	v_cndmask_b32_e64 v15, v15, s25, s35
	s_delay_alu instid0(VALU_DEP_3) | instskip(NEXT) | instid1(VALU_DEP_2)
	v_lshrrev_b32_e32 v2, 3, v4
	v_bfe_i32 v1, v15, 0, 13
	s_delay_alu instid0(VALU_DEP_2) | instskip(NEXT) | instid1(VALU_DEP_2)
	v_not_b32_e32 v2, v2
	v_lshlrev_b64 v[0:1], 3, v[0:1]
	v_bfe_i32 v3, v2, 29, 1
	v_lshlrev_b32_e32 v2, 2, v2
	s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_1)
	v_add_co_u32 v0, vcc_lo, v0, v2
	v_add_co_ci_u32_e32 v1, vcc_lo, v1, v3, vcc_lo
	global_load_b32 v14, v[0:1], off
	s_waitcnt vmcnt(0)
	v_cmpx_ne_u32_e32 -1, v14
	s_cbranch_execz .L0_2
	v_add_co_u32 v0, vcc_lo, v9, v14
	v_cndmask_b32_e64 v6, v6, 0, s35
	v_cndmask_b32_e64 v7, v7, 0, s35
	v_cndmask_b32_e64 v8, v8, 0, s35
	v_cndmask_b32_e64 v25, v25, v22, s35
	v_cndmask_b32_e64 v26, v26, v23, s35
	v_cndmask_b32_e64 v27, v27, v24, s35
	v_cndmask_b32_e64 v11, v11, v30, s35
	v_cndmask_b32_e64 v12, v12, v31, s35
	v_cndmask_b32_e64 v13, v13, v37, s35
	v_add_co_ci_u32_e32 v1, vcc_lo, 0, v15, vcc_lo
	image_bvh64_intersect_ray v[0:3], [v[0:1], v32, v[6:8], v[25:27], v[11:13]], s[20:23]
	s_waitcnt vmcnt(0)
	v_cmp_ne_u32_e32 vcc_lo, v0, v4
	v_cmp_ne_u32_e64 s33, v1, v4
	v_cmp_ne_u32_e64 s32, v2, v4
	v_cndmask_b32_e64 v34, v34, -1, s35
	v_cndmask_b32_e64 v33, v33, 40, s35
	v_cndmask_b32_e64 v0, v1, -1, vcc_lo
	s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_1)
	v_cndmask_b32_e64 v0, v2, v0, s33
	v_cndmask_b32_e64 v2, v3, v0, s32
	s_delay_alu instid0(VALU_DEP_1)
	v_cmp_eq_u32_e32 vcc_lo, -1, v2
	s_and_not1_b32 s31, exec_lo, vcc_lo
	s_or_b32 s28, s28, s31
	s_and_b32 exec_lo, exec_lo, vcc_lo
	s_cbranch_execnz .L0_1
.L0_2:
	s_mov_b32 exec_lo, s28
	v_dual_mov_b32 v3, v6 :: v_dual_mov_b32 v4, v7
	v_dual_mov_b32 v5, v8 :: v_dual_mov_b32 v10, v9
.L0_3:
	s_or_b32 exec_lo, exec_lo, s26
	s_cbranch_execz .L0_7
	s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_3) | instid1(VALU_DEP_4)
	v_add_co_u32 v0, vcc_lo, v10, v2
	v_and_b32_e32 v14, 6, v2
	v_mov_b32_e32 v36, -1
	v_not_b32_e32 v35, v2
	v_add_co_ci_u32_e32 v1, vcc_lo, 0, v15, vcc_lo
	image_bvh64_intersect_ray v[6:9], [v[0:1], v32, v[3:5], v[25:27], v[11:13]], s[20:23]
	v_cmp_ne_u32_e32 vcc_lo, 4, v14
	s_and_saveexec_b32 s27, vcc_lo
	s_cbranch_execz .L0_6
	v_cmp_lt_u32_e32 vcc_lo, 4, v14
	s_and_saveexec_b32 s26, vcc_lo
	s_cbranch_execz .L0_5
	v_dual_mov_b32 v36, -2 :: v_dual_and_b32 v1, 1, v2
	s_delay_alu instid0(VALU_DEP_1)
	v_cmp_eq_u32_e32 vcc_lo, 0, v1
	s_and_saveexec_b32 s28, vcc_lo
	s_cbranch_execz .L0_4
	v_dual_mov_b32 v36, -1 :: v_dual_lshlrev_b32 v33, 3, v2
	v_dual_mov_b32 v35, -6 :: v_dual_add_nc_u32 v34, -1, v28
	s_waitcnt vmcnt(0)
	v_dual_mov_b32 v7, -1 :: v_dual_mov_b32 v8, -1
	s_delay_alu instid0(VALU_DEP_3)
	v_dual_mov_b32 v9, -1 :: v_dual_and_b32 v6, 0xffffffc0, v33
	s_clause 0x3
	global_load_b128 v[10:13], v6, s[0:1]
	global_load_b128 v[0:3], v6, s[0:1] offset:16
	global_load_b128 v[18:21], v6, s[0:1] offset:32
	global_load_b128 v[14:17], v6, s[0:1] offset:48
	s_waitcnt vmcnt(0)
	v_fmac_f32_e32 v3, 0, v2
	v_mul_f32_e32 v25, v2, v24
	v_fmac_f32_e32 v21, 0, v20
	s_delay_alu instid0(VALU_DEP_3) | instskip(NEXT) | instid1(VALU_DEP_1)
	v_dual_mul_f32 v26, v20, v24 :: v_dual_fmac_f32 v3, 0, v1
	v_dual_fmac_f32 v17, 0, v16 :: v_dual_fmac_f32 v26, v19, v23
	v_mul_f32_e32 v27, v16, v24
	v_dual_fmac_f32 v25, v1, v23 :: v_dual_and_b32 v2, 0xff000000, v12
	s_delay_alu instid0(VALU_DEP_2)
	v_dual_fmac_f32 v27, v15, v23 :: v_dual_fmac_f32 v26, v18, v22
	v_fmac_f32_e32 v21, 0, v19
	v_fmac_f32_e32 v17, 0, v15
	v_and_b32_e32 v15, 0x1fff, v11
	v_fmac_f32_e32 v25, v0, v22
	v_fmac_f32_e32 v27, v14, v22
	v_fmac_f32_e32 v3, 0, v0
	v_cmp_ne_u32_e32 vcc_lo, 0, v2
	v_fma_f32 v4, v18, 0, v21
	v_fma_f32 v5, v14, 0, v17
	v_rcp_f32_e32 v11, v25
	v_rcp_f32_e32 v12, v26
	v_rcp_f32_e32 v13, v27
	v_cndmask_b32_e64 v6, -1, 5, vcc_lo
.L0_4:
	s_mov_b32 exec_lo, s28
.L0_5:
	s_and_not1_b32 exec_lo, s26, exec_lo
	s_waitcnt vmcnt(0)
	v_rcp_f32_e32 v14, v7
	s_waitcnt_depctr depctr_va_vdst(0)
	v_dual_mov_b32 v36, -2 :: v_dual_mul_f32 v19, v6, v14
	s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_2) | instid1(SALU_CYCLE_1)
	v_cmp_lt_f32_e32 vcc_lo, 0, v19
	v_cmp_lt_f32_e64 s28, v19, v32
	s_and_b32 vcc_lo, s28, vcc_lo
	v_cndmask_b32_e32 v32, v32, v19, vcc_lo
.L0_6:
	s_mov_b32 exec_lo, s27
	s_branch .L0_0
.L0_7:
	s_mov_b32 exec_lo, s24
	buffer_store_b32 v32, v29, s[16:19], 0 offen
	s_endpgm
