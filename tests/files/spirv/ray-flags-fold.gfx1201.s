; 193 instructions, 55 SGPRs, 32 VGPRs, 2048 bytes of LDS
_amdgpu_cs_main:
	s_getpc_b64 s[8:9]
	s_sext_i32_i16 s12, s9
	s_mov_b32 s0, s1
	s_mov_b32 s1, s12
	s_load_b128 s[4:7], s[0:1], 0x0
	s_load_b64 s[2:3], s[0:1], 0x10
	v_dual_mov_b32 v25, -6 :: v_dual_lshlrev_b32 v24, 4, v0
	s_wait_kmcnt 0x0
	buffer_load_b96 v[10:12], v24, s[4:7], null offen
	s_and_b32 s13, s8, 0xffffff00
	s_cmp_lg_u64 s[2:3], 0
	s_cselect_b32 s0, s2, s13
	s_cselect_b32 s1, s3, s12
	s_load_b32 s12, s[0:1], 0x0
	s_wait_kmcnt 0x0
	s_cselect_b32 s12, s12, 0
	v_dual_mov_b32 v26, 40 :: v_dual_lshlrev_b32 v23, 15, v0
	s_add_co_u32 s0, s0, s12
	s_add_co_ci_u32 s1, s1, 0
	v_dual_mov_b32 v16, 0 :: v_dual_mov_b32 v17, 0
	s_lshr_b64 s[0:1], s[0:1], 3
	v_dual_mov_b32 v18, 0 :: v_dual_mov_b32 v27, 0
	s_and_b32 s12, s1, 0x1fff
	v_dual_mov_b32 v19, s0 :: v_dual_mov_b32 v28, 4.0
	s_or_b32 s12, s12, 0x400000
	s_cmp_lg_u64 s[2:3], 0
	s_cselect_b32 s13, 5, -2
	s_delay_alu instid0(SALU_CYCLE_1)
	v_dual_mov_b32 v20, s12 :: v_dual_mov_b32 v7, s13
	s_mov_b32 s8, 0
	s_mov_b32 s9, 0x83100000
	s_mov_b32 s10, -1
	s_mov_b32 s11, 0x81e803ff
	s_wait_loadcnt 0x0
	v_dual_mov_b32 v13, v10 :: v_dual_mov_b32 v14, v11
	v_mov_b32_e32 v15, v12
	s_mov_b32 s13, exec_lo
.L0_0:
	v_cmp_ne_u32_e32 vcc_lo, -2, v7
	s_mov_b32 s15, 0
	v_mov_b32_e32 v4, -2
	s_and_saveexec_b32 s16, vcc_lo
	s_cbranch_execz .L0_8
	v_mov_b32_e32 v22, 0xff
	v_dual_mov_b32 v6, -7 :: v_dual_mov_b32 v29, -1
	s_mov_b32 s18, 0
.L0_1:
	s_wait_bvhcnt 0x0
	ds_bvh_stack_push8_pop1_rtn_b32 v30, v23, v29, v[0:7] offset:16
	s_wait_dscnt 0x0
	v_cmp_le_u32_e32 vcc_lo, -2, v30
	v_cmp_lt_i32_e64 s52, v23, 0
	v_and_b32_e32 v21, 0x7fffffff, v28
	v_mov_b32_e32 v29, -1
	s_or_b32 s52, vcc_lo, s52
	s_and_not1_b32 s51, exec_lo, s52
	s_and_b32 exec_lo, exec_lo, s52
	s_cbranch_execz .L0_3
	v_cmp_ne_u32_e32 vcc_lo, -2, v30
	v_mov_b32_e32 v4, -2
	s_wait_alu depctr_sa_sdst(0)
	s_and_not1_b32 s15, s15, exec_lo
	s_and_b32 exec_lo, exec_lo, vcc_lo
	s_cbranch_execz .L0_3
	v_cmp_eq_u32_e32 vcc_lo, -1, v30
	v_dual_mov_b32 v0, 40 :: v_dual_mov_b32 v7, 0
	v_dual_mov_b32 v2, s0 :: v_dual_mov_b32 v3, s12
	v_dual_mov_b32 v5, 0 :: v_dual_mov_b32 v6, 0
	v_mov_b32_e32 v29, -1
	s_and_not1_b32 s47, exec_lo, vcc_lo
	s_and_not0_saveexec_b32 s46, vcc_lo
	v_dual_mov_b32 v13, v10 :: v_dual_mov_b32 v14, v11
	v_dual_mov_b32 v15, v12 :: v_dual_mov_b32 v26, v0
	s_and_not1_b32 exec_lo, s46, exec_lo
	s_cbranch_execz .L0_2
	v_not_b32_e32 v0, v25
	s_delay_alu instid0(VALU_DEP_2)
	v_lshrrev_b32_e32 v1, 3, v26
	v_mov_b32_e32 v4, -2
	v_cmp_eq_u32_e32 vcc_lo, 5, v0
	s_wait_alu depctr_va_vcc(0)
	v_cndmask_b32_e64 v2, v19, s0, vcc_lo
	v_cndmask_b32_e64 v3, v20, s12, vcc_lo
	s_delay_alu instid0(VALU_DEP_2)
	v_dual_cndmask_b32 v29, v0, v1 :: v_dual_and_b32 v0, -8, v2
	v_dual_cndmask_b32 v13, v13, v10 :: v_dual_cndmask_b32 v14, v14, v11
	v_cndmask_b32_e64 v26, v26, 40, vcc_lo
	v_cndmask_b32_e64 v5, v16, 0, vcc_lo
	v_bfe_i32 v1, v3, 0, 13
	v_dual_cndmask_b32 v15, v15, v12 :: v_dual_lshlrev_b32 v8, 3, v29
	v_cndmask_b32_e64 v6, v17, 0, vcc_lo
	v_cndmask_b32_e64 v7, v18, 0, vcc_lo
	v_and_b32_e32 v9, 2, v29
	v_lshlrev_b64_e32 v[0:1], 3, v[0:1]
	v_and_b32_e32 v8, 0xffffffc0, v8
	s_delay_alu instid0(VALU_DEP_3) | instskip(NEXT) | instid1(VALU_DEP_2)
	v_cmp_ne_u32_e32 vcc_lo, 0, v9
	v_add_co_u32 v8, s45, v0, v8
	s_wait_alu depctr_va_vcc(0)
	v_cndmask_b32_e64 v0, 8, 56, vcc_lo
	s_wait_alu depctr_va_sdst(0)
	v_add_co_ci_u32_e64 v1, vcc_lo, v1, 0, s45
	s_delay_alu instid0(VALU_DEP_2)
	v_add_co_u32 v0, vcc_lo, v8, v0
	s_wait_alu depctr_va_vcc(0)
	v_add_co_ci_u32_e32 v1, vcc_lo, 0, v1, vcc_lo
	global_load_b32 v30, v[0:1], off
	s_wait_loadcnt 0x0
	v_cmp_ne_u32_e32 vcc_lo, -1, v30
	s_wait_alu depctr_sa_sdst(0)
	s_and_not1_b32 s15, s15, exec_lo
	s_and_b32 exec_lo, exec_lo, vcc_lo
	v_mov_b32_e32 v21, 0x7f800000
.L0_2:
	s_or_b32 exec_lo, exec_lo, s47
	v_dual_mov_b32 v16, v5 :: v_dual_mov_b32 v17, v6
	v_dual_mov_b32 v18, v7 :: v_dual_mov_b32 v19, v2
	v_mov_b32_e32 v20, v3
.L0_3:
	s_or_b32 exec_lo, exec_lo, s51
	s_cbranch_execz .L0_7
	image_bvh8_intersect_ray v[0:9], [v[19:20], v[21:22], v[16:18], v[13:15], v30], s[8:11]
	v_not_b32_e32 v21, v30
	v_and_b32_e32 v31, 6, v30
	s_delay_alu instid0(VALU_DEP_1)
	v_cmp_eq_u32_e32 vcc_lo, 4, v31
	s_wait_alu depctr_va_vcc(0)
	v_cndmask_b32_e32 v25, v25, v21, vcc_lo
	s_and_b32 s40, exec_lo, vcc_lo
	s_and_not1_b32 exec_lo, exec_lo, vcc_lo
	s_cbranch_execz .L0_6
	v_cmp_lt_u32_e32 vcc_lo, 4, v31
	s_and_saveexec_b32 s37, vcc_lo
	s_wait_bvhcnt 0x0
	v_bfe_i32 v7, v7, 0, 8
	v_dual_mov_b32 v25, -6 :: v_dual_lshlrev_b32 v26, 3, v30
	v_dual_mov_b32 v6, -7 :: v_dual_mov_b32 v19, v2
	v_mov_b32_e32 v20, v3
	s_mov_b32 s35, exec_lo
	s_and_not1_b32 exec_lo, s37, exec_lo
	s_cbranch_execz .L0_5
	v_cmp_le_i32_e32 vcc_lo, 0, v1
	s_and_not1_b32 s34, exec_lo, vcc_lo
	s_and_b32 exec_lo, exec_lo, vcc_lo
	s_cbranch_execz .L0_4
	v_cmp_lt_f32_e32 vcc_lo, 0, v0
	v_cmp_gt_f32_e64 s32, v4, 0
	v_cmp_ne_u32_e64 s30, v27, 0
	s_wait_alu depctr_va_vcc(0)
	v_cndmask_b32_e32 v31, 0x7f800000, v0, vcc_lo
	s_wait_alu depctr_va_sdst(0)
	v_cndmask_b32_e64 v7, 0x7f800000, v4, s32
	s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_4) | instid1(VALU_DEP_2)
	v_cmp_lt_f32_e32 vcc_lo, v7, v31
	s_xor_b32 s30, vcc_lo, s30
	s_wait_alu depctr_sa_sdst(0)
	v_cndmask_b32_e64 v21, v31, v7, s30
	v_cndmask_b32_e64 v8, v2, v6, s30
	v_cmp_lt_f32_e32 vcc_lo, v21, v28
	v_cmp_lt_i32_e64 s31, v8, 0
	s_wait_alu depctr_va_vcc(0)
	v_cndmask_b32_e32 v21, v28, v21, vcc_lo
	s_and_b32 s31, vcc_lo, s31
	s_and_b32 s30, s30, exec_lo
	s_and_not1_b32 s29, s14, exec_lo
	s_wait_alu depctr_sa_sdst(0)
	s_or_b32 s14, s29, s30
	s_and_b32 s27, exec_lo, s31
	s_or_b32 s18, s18, s27
	s_and_not1_b32 exec_lo, exec_lo, s31
	v_dual_mov_b32 v27, 0 :: v_dual_mov_b32 v28, v21
.L0_4:
	s_or_b32 exec_lo, exec_lo, s34
	v_mov_b32_e32 v7, -7
.L0_5:
	s_or_b32 exec_lo, exec_lo, s35
.L0_6:
	s_or_b32 exec_lo, exec_lo, s40
	s_cbranch_execnz .L0_1
.L0_7:
	s_mov_b32 exec_lo, s18
	v_cmp_eq_u32_e32 vcc_lo, 0, v27
	s_wait_bvhcnt 0x0
	s_wait_alu depctr_sa_sdst(0)
	v_cndmask_b32_e64 v7, v7, v31, s14
	s_delay_alu instid0(VALU_DEP_1)
	v_cmp_lt_f32_e64 s17, v7, v28
	s_and_b32 vcc_lo, s17, vcc_lo
	s_wait_alu depctr_sa_sdst(0)
	v_cndmask_b32_e64 v27, 0, 1, vcc_lo
	v_cndmask_b32_e32 v4, -1, v30, vcc_lo
	s_or_b32 s15, s15, exec_lo
.L0_8:
	s_mov_b32 exec_lo, s16
	s_wait_alu depctr_sa_sdst(0)
	s_and_b32 exec_lo, exec_lo, s15
	s_cbranch_execz .L0_9
	v_mov_b32_e32 v7, v4
	s_branch .L0_0
.L0_9:
	s_mov_b32 exec_lo, s13
	buffer_store_b32 v28, v24, s[4:7], null offen
	s_endpgm
