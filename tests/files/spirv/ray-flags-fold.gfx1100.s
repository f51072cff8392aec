; 176 instructions, 39 SGPRs, 38 VGPRs, 2048 bytes of LDS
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
	s_cbranch_scc0 .L0_6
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
	s_and_b32 s36, s3, 0x1fff
	s_cmp_lg_u64 s[4:5], 0
	s_cselect_b32 s35, 5, -2
	v_dual_mov_b32 v8, -1 :: v_dual_mov_b32 v9, -1
	v_dual_mov_b32 v6, s35 :: v_dual_mov_b32 v13, -1
	v_dual_mov_b32 v36, -6 :: v_dual_mov_b32 v35, -1
	v_mov_b32_e32 v34, 40
	v_dual_mov_b32 v10, s2 :: v_dual_mov_b32 v11, s36
	v_dual_mov_b32 v3, 0 :: v_dual_mov_b32 v4, 0
	v_dual_mov_b32 v5, 0 :: v_dual_mov_b32 v32, 4.0
	v_dual_mov_b32 v0, v30 :: v_dual_mov_b32 v1, v31
	v_dual_mov_b32 v2, v37 :: v_dual_mov_b32 v25, v22
	v_dual_mov_b32 v26, v23 :: v_dual_mov_b32 v27, v24
.L0_0:
	s_waitcnt vmcnt(0)
	ds_bvh_stack_rtn_b32 v12, v28, v13, v[6:9] offset:4096
	s_waitcnt lgkmcnt(0)
	v_cmp_le_u32_e32 vcc_lo, -2, v12
	v_cmp_le_i32_e64 s34, v28, v35
	v_mov_b32_e32 v33, -1
	s_or_b32 s34, vcc_lo, s34
	s_and_not1_b32 s33, exec_lo, s34
	s_and_b32 exec_lo, exec_lo, s34
	s_cbranch_execz .L0_2
	v_cmpx_ne_u32_e32 -2, v12
	s_cbranch_execz .L0_2
	v_cmp_eq_u32_e32 vcc_lo, -1, v12
	v_dual_mov_b32 v6, -1 :: v_dual_mov_b32 v7, 40
	v_dual_mov_b32 v8, s2 :: v_dual_mov_b32 v15, s36
	v_mov_b32_e32 v9, 0
	v_dual_mov_b32 v13, 0 :: v_dual_mov_b32 v14, 0
	v_mov_b32_e32 v33, -1
	s_and_not1_b32 s30, exec_lo, vcc_lo
	s_and_not0_saveexec_b32 s29, vcc_lo
	v_dual_mov_b32 v0, v30 :: v_dual_mov_b32 v1, v31
	v_dual_mov_b32 v2, v37 :: v_dual_mov_b32 v35, v6
	v_mov_b32_e32 v11, v15
	v_dual_mov_b32 v25, v22 :: v_dual_mov_b32 v26, v23
	v_dual_mov_b32 v27, v24 :: v_dual_mov_b32 v34, v7
	s_and_not1_b32 exec_lo, s29, exec_lo
	s_cbranch_execz .L0_1
	v_not_b32_e32 v6, v36
	s_delay_alu instid0(VALU_DEP_2) | instskip(SKIP_2) | instid1(VALU_DEP_3)
	v_lshrrev_b32_e32 v7, 3, v34
	v_add_nc_u32_e32 v28, 1, v28
	v_cmp_eq_u32_e32 vcc_lo, 5, v6
	v_cndmask_b32_e32 v33, v6, v7, vcc_lo
	v_dual_cndmask_b32 v25, v25, v22 :: v_dual_cndmask_b32 v26, v26, v23
	v_cndmask_b32_e64 v8, v10, s2, vcc_lo
	v_cndmask_b32_e64 v11, v11, s36, vcc_lo
	v_cndmask_b32_e64 v35, v35, -1, vcc_lo
	v_cndmask_b32_e64 v34, v34, 40, vcc_lo
	v_lshrrev_b32_e32 v10, 3, v33
	v_and_b32_e32 v6, -8, v8
	v_bfe_i32 v7, v11, 0, 13
	v_cndmask_b32_e64 v9, v3, 0, vcc_lo
	v_cndmask_b32_e64 v13, v4, 0, vcc_lo
	v_not_b32_e32 v10, v10
	v_cndmask_b32_e64 v14, v5, 0, vcc_lo
	v_lshlrev_b64 v[3:4], 3, v[6:7]
	v_dual_cndmask_b32 v27, v27, v24 :: v_dual_cndmask_b32 v2, v2, v37
	v_dual_cndmask_b32 v0, v0, v30 :: v_dual_cndmask_b32 v1, v1, v31
	v_bfe_i32 v5, v10, 29, 1
	v_lshlrev_b32_e32 v10, 2, v10
	s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_1)
	v_add_co_u32 v3, vcc_lo, v3, v10
	v_add_co_ci_u32_e32 v4, vcc_lo, v4, v5, vcc_lo
	global_load_b32 v12, v[3:4], off
	s_waitcnt vmcnt(0)
	v_cmpx_ne_u32_e32 -1, v12
.L0_1:
	s_or_b32 exec_lo, exec_lo, s30
	v_dual_mov_b32 v3, v9 :: v_dual_mov_b32 v10, v8
	v_dual_mov_b32 v4, v13 :: v_dual_mov_b32 v5, v14
.L0_2:
	s_or_b32 exec_lo, exec_lo, s33
	s_cbranch_execz .L0_6
	s_delay_alu instid0(VALU_DEP_2) | instskip(SKIP_2) | instid1(VALU_DEP_3)
	v_add_co_u32 v6, vcc_lo, v10, v12
	v_not_b32_e32 v36, v12
	v_and_b32_e32 v13, 6, v12
	v_add_co_ci_u32_e32 v7, vcc_lo, 0, v11, vcc_lo
	image_bvh64_intersect_ray v[6:9], [v[6:7], v32, v[3:5], v[25:27], v[0:2]], s[20:23]
	v_cmp_eq_u32_e32 vcc_lo, 4, v13
	s_and_saveexec_b32 s27, vcc_lo
	v_mov_b32_e32 v13, v33
	s_and_not1_b32 exec_lo, s27, exec_lo
	s_cbranch_execz .L0_5
	s_delay_alu instid0(VALU_DEP_1)
	v_cmp_lt_u32_e32 vcc_lo, 4, v13
	s_and_saveexec_b32 s26, vcc_lo
	s_cbranch_execz .L0_4
	v_dual_mov_b32 v13, -2 :: v_dual_and_b32 v14, 1, v12
	s_delay_alu instid0(VALU_DEP_1)
	v_cmp_eq_u32_e32 vcc_lo, 0, v14
	s_and_saveexec_b32 s25, vcc_lo
	s_cbranch_execz .L0_3
	v_lshlrev_b32_e32 v34, 3, v12
	v_dual_mov_b32 v36, -6 :: v_dual_add_nc_u32 v35, -1, v28
	s_waitcnt vmcnt(0)
	v_dual_mov_b32 v7, -1 :: v_dual_mov_b32 v8, -1
	v_mov_b32_e32 v9, -1
	v_and_b32_e32 v25, 0xffffffc0, v34
	s_clause 0x3
	global_load_b128 v[10:13], v25, s[0:1]
	global_load_b128 v[0:3], v25, s[0:1] offset:16
	global_load_b128 v[18:21], v25, s[0:1] offset:32
	global_load_b128 v[14:17], v25, s[0:1] offset:48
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
	v_and_b32_e32 v11, 0x1fff, v11
	v_fmac_f32_e32 v25, v0, v22
	v_fmac_f32_e32 v27, v14, v22
	v_fmac_f32_e32 v3, 0, v0
	v_cmp_ne_u32_e32 vcc_lo, 0, v2
	v_fma_f32 v4, v18, 0, v21
	v_fma_f32 v5, v14, 0, v17
	v_rcp_f32_e32 v0, v25
	v_rcp_f32_e32 v1, v26
	v_rcp_f32_e32 v2, v27
	v_cndmask_b32_e64 v6, -1, 5, vcc_lo
	v_mov_b32_e32 v13, v33
.L0_3:
	s_mov_b32 exec_lo, s25
.L0_4:
	s_and_not1_b32 exec_lo, s26, exec_lo
	s_waitcnt vmcnt(0)
	v_rcp_f32_e32 v14, v7
	s_waitcnt_depctr depctr_va_vdst(0)
	v_dual_mov_b32 v13, -2 :: v_dual_mul_f32 v14, v6, v14
	s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_2) | instid1(SALU_CYCLE_1)
	v_cmp_lt_f32_e32 vcc_lo, 0, v14
	v_cmp_lt_f32_e64 s25, v14, v32
	s_and_b32 vcc_lo, s25, vcc_lo
	v_cndmask_b32_e32 v32, v32, v14, vcc_lo
.L0_5:
	s_mov_b32 exec_lo, s27
	s_branch .L0_0
.L0_6:
	s_mov_b32 exec_lo, s24
	buffer_store_b32 v32, v29, s[16:19], 0 offen
	s_endpgm
