; 253 instructions, 63 SGPRs, 39 VGPRs, 2048 bytes of LDS
_amdgpu_cs_main:
	s_getpc_b64 s[8:9]
	s_sext_i32_i16 s22, s9
	s_mov_b32 s0, s1
	s_mov_b32 s1, s22
	s_load_b128 s[4:7], s[0:1], 0x0
	s_load_b64 s[2:3], s[0:1], 0x10
	v_dual_mov_b32 v25, -6 :: v_dual_lshlrev_b32 v30, 4, v0
	s_wait_kmcnt 0x0
	buffer_load_b96 v[10:12], v30, s[4:7], null offen
	s_and_b32 s21, s8, 0xffffff00
	s_cmp_lg_u64 s[2:3], 0
	s_cselect_b32 s0, s2, s21
	s_cselect_b32 s1, s3, s22
	s_load_b32 s20, s[0:1], 0x0
	s_wait_kmcnt 0x0
	s_cselect_b32 s20, s20, 0
	v_dual_mov_b32 v18, 0 :: v_dual_lshlrev_b32 v29, 15, v0
	v_dual_mov_b32 v31, 40 :: v_dual_mov_b32 v34, 0
	s_add_co_u32 s0, s0, s20
	s_add_co_ci_u32 s1, s1, 0
	v_dual_mov_b32 v16, 0 :: v_dual_mov_b32 v17, 0
	s_lshr_b64 s[0:1], s[0:1], 3
	s_and_b32 s19, s1, 0x1fff
	v_mov_b32_e32 v22, s0
	v_mov_b32_e32 v24, 4.0
	s_or_b32 s18, s19, 0x400000
	s_cmp_lg_u64 s[2:3], 0
	s_cselect_b32 s17, 5, -2
	v_mov_b32_e32 v23, s18
	v_mov_b32_e32 v7, s17
	s_mov_b32 s8, 0
	s_mov_b32 s9, 0x83000000
	s_mov_b32 s10, -1
	s_mov_b32 s11, 0x81e803ff
	s_wait_loadcnt 0x0
	v_dual_mov_b32 v13, v10 :: v_dual_mov_b32 v14, v11
	v_mov_b32_e32 v15, v12
	s_mov_b32 s16, exec_lo
.L0_0:
	v_cmp_ne_u32_e32 vcc_lo, -2, v7
	s_mov_b32 s14, 0
	v_mov_b32_e32 v4, -2
	s_and_saveexec_b32 s13, vcc_lo
	s_cbranch_execz .L0_9
	v_dual_mov_b32 v26, 0xff :: v_dual_mov_b32 v35, -1
	v_mov_b32_e32 v6, -7
	s_mov_b32 s19, 0
.L0_1:
	s_wait_bvhcnt 0x0
	ds_bvh_stack_push8_pop1_rtn_b32 v32, v29, v35, v[0:7] offset:16
	s_wait_dscnt 0x0
	v_cmp_le_u32_e32 vcc_lo, -2, v32
	v_cmp_lt_i32_e64 s20, v29, 0
	s_or_b32 s20, vcc_lo, s20
	s_and_not1_b32 s12, exec_lo, s20
	s_and_b32 exec_lo, exec_lo, s20
	s_cbranch_execz .L0_4
	v_cmp_ne_u32_e32 vcc_lo, -2, v32
	v_mov_b32_e32 v4, -2
	s_wait_alu depctr_sa_sdst(0)
	s_and_not1_b32 s14, s14, exec_lo
	s_and_b32 exec_lo, exec_lo, vcc_lo
	s_cbranch_execz .L0_4
	v_cmp_eq_u32_e32 vcc_lo, -1, v32
	v_dual_mov_b32 v0, 40 :: v_dual_mov_b32 v27, s0
	v_dual_mov_b32 v28, s18 :: v_dual_mov_b32 v19, 0
	v_dual_mov_b32 v20, 0 :: v_dual_mov_b32 v21, 0
	s_and_not1_b32 s43, exec_lo, vcc_lo
	s_and_not0_saveexec_b32 s17, vcc_lo
	v_dual_mov_b32 v13, v10 :: v_dual_mov_b32 v14, v11
	v_mov_b32_e32 v15, v12
	v_mov_b32_e32 v31, v0
	s_wait_alu depctr_sa_sdst(0)
	s_and_not1_b32 exec_lo, s17, exec_lo
	s_cbranch_execz .L0_3
	v_not_b32_e32 v2, v25
	s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_1)
	v_dual_mov_b32 v21, v18 :: v_dual_and_b32 v0, 4, v2
	v_cmp_eq_u32_e64 s17, v0, 0
	s_wait_alu depctr_va_sdst(0)
	v_cndmask_b32_e64 v33, v2, v33, s17
	v_dual_mov_b32 v19, v16 :: v_dual_mov_b32 v20, v17
	v_dual_mov_b32 v27, v22 :: v_dual_mov_b32 v28, v23
.L0_2:
	v_cmp_eq_u32_e64 s60, v2, 5
	v_lshrrev_b32_e32 v3, 3, v31
	v_mov_b32_e32 v4, -2
	s_wait_alu depctr_va_sdst(0)
	s_delay_alu instid0(VALU_DEP_2) | instskip(SKIP_2) | instid1(VALU_DEP_3)
	v_cndmask_b32_e64 v5, v33, v3, s60
	v_cndmask_b32_e64 v27, v27, s0, s60
	v_cndmask_b32_e64 v28, v28, s18, s60
	v_lshlrev_b32_e32 v6, 3, v5
	v_and_b32_e32 v0, -8, v27
	v_bfe_i32 v1, v28, 0, 13
	v_and_b32_e32 v7, 2, v5
	s_delay_alu instid0(VALU_DEP_4) | instskip(NEXT) | instid1(VALU_DEP_3)
	v_and_b32_e32 v6, 0xffffffc0, v6
	v_lshlrev_b64_e32 v[0:1], 3, v[0:1]
	v_cmp_ne_u32_e32 vcc_lo, 0, v7
	s_delay_alu instid0(VALU_DEP_2) | instskip(SKIP_4) | instid1(VALU_DEP_2)
	v_add_co_u32 v6, s59, v0, v6
	s_wait_alu depctr_va_vcc(0)
	v_cndmask_b32_e64 v0, 8, 56, vcc_lo
	s_wait_alu depctr_va_sdst(0)
	v_add_co_ci_u32_e64 v1, vcc_lo, v1, 0, s59
	v_add_co_u32 v0, vcc_lo, v6, v0
	s_wait_alu depctr_va_vcc(0)
	v_add_co_ci_u32_e32 v1, vcc_lo, 0, v1, vcc_lo
	global_load_b32 v0, v[0:1], off
	s_wait_loadcnt 0x0
	s_wait_alu depctr_sa_sdst(0)
	v_cndmask_b32_e64 v33, v0, v5, s17
	s_delay_alu instid0(VALU_DEP_1)
	v_cmp_ne_u32_e32 vcc_lo, -1, v33
	s_and_not1_b32 s14, s14, exec_lo
	s_and_b32 exec_lo, exec_lo, vcc_lo
	s_cbranch_execz .L0_3
	v_cndmask_b32_e64 v16, v2, v3, s60
	v_cndmask_b32_e64 v13, v13, v10, s60
	v_cndmask_b32_e64 v19, v19, 0, s60
	v_cndmask_b32_e64 v20, v20, 0, s60
	v_cndmask_b32_e64 v21, v21, 0, s60
	v_cndmask_b32_e64 v14, v14, v11, s60
	v_cndmask_b32_e64 v15, v15, v12, s60
	v_cndmask_b32_e64 v31, v31, 40, s60
	v_and_b32_e32 v0, 4, v16
	s_delay_alu instid0(VALU_DEP_1)
	v_cmp_eq_u32_e64 s56, v0, 0
	s_wait_alu depctr_va_sdst(0)
	v_cndmask_b32_e64 v25, v24, 4.0, s56
	image_bvh8_intersect_ray v[0:9], [v[27:28], v[25:26], v[19:21], v[13:15], v33], s[8:11]
	s_wait_bvhcnt 0x0
	v_cmp_ne_u32_e64 s55, v0, v16
	v_cmp_ne_u32_e64 s54, v1, v16
	v_cmp_ne_u32_e64 s53, v2, v16
	v_cmp_ne_u32_e64 s52, v3, v16
	v_cmp_ne_u32_e64 s51, v4, v16
	s_wait_alu depctr_va_sdst(0)
	v_cndmask_b32_e64 v0, v1, -1, s55
	v_cmp_ne_u32_e64 s50, v5, v16
	v_cmp_ne_u32_e64 s49, v6, v16
	s_delay_alu instid0(VALU_DEP_3) | instskip(NEXT) | instid1(VALU_DEP_1)
	v_cndmask_b32_e64 v0, v2, v0, s54
	v_cndmask_b32_e64 v0, v3, v0, s53
	s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_1)
	v_cndmask_b32_e64 v0, v4, v0, s52
	v_cndmask_b32_e64 v0, v5, v0, s51
	s_wait_alu depctr_va_sdst(0)
	s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_1)
	v_cndmask_b32_e64 v0, v6, v0, s50
	v_cndmask_b32_e64 v32, v7, v0, s49
	s_delay_alu instid0(VALU_DEP_1)
	v_cmp_eq_u32_e32 vcc_lo, -1, v32
	s_and_not1_b32 s48, exec_lo, vcc_lo
	s_wait_alu depctr_sa_sdst(0)
	s_or_b32 s43, s43, s48
	s_and_b32 exec_lo, exec_lo, vcc_lo
	s_cbranch_execz .L0_3
	s_and_b32 s45, s56, s55
	v_cmp_ne_u32_e32 vcc_lo, v7, v16
	s_and_b32 s45, s45, s54
	s_and_b32 s45, s45, s53
	s_and_b32 s45, s45, s52
	s_and_b32 s45, s45, s51
	s_and_b32 s45, s45, s50
	s_and_b32 s45, s45, s49
	s_and_b32 vcc_lo, s45, vcc_lo
	s_wait_alu depctr_sa_sdst(0)
	v_cndmask_b32_e32 v2, v33, v16, vcc_lo
	s_mov_b32 s17, 0
	s_branch .L0_2
.L0_3:
	s_mov_b32 exec_lo, s43
	v_dual_mov_b32 v16, v19 :: v_dual_mov_b32 v17, v20
	v_mov_b32_e32 v18, v21
	v_dual_mov_b32 v22, v27 :: v_dual_mov_b32 v23, v28
.L0_4:
	s_or_b32 exec_lo, exec_lo, s12
	s_cbranch_execz .L0_8
	v_mov_b32_e32 v25, v26
	image_bvh8_intersect_ray v[0:9], [v[22:23], v[24:25], v[16:18], v[13:15], v32], s[8:11]
	v_not_b32_e32 v25, v32
	v_and_b32_e32 v27, 6, v32
	s_delay_alu instid0(VALU_DEP_1)
	v_cmp_eq_u32_e32 vcc_lo, 4, v27
	s_wait_alu depctr_va_vcc(0)
	v_cndmask_b32_e32 v33, v33, v32, vcc_lo
	s_and_b32 s40, exec_lo, vcc_lo
	s_and_not1_b32 exec_lo, exec_lo, vcc_lo
	s_cbranch_execz .L0_7
	v_cmp_lt_u32_e32 vcc_lo, 4, v27
	s_and_saveexec_b32 s37, vcc_lo
	s_wait_bvhcnt 0x0
	v_bfe_i32 v7, v7, 0, 8
	v_lshlrev_b32_e32 v31, 3, v32
	v_dual_mov_b32 v25, -6 :: v_dual_mov_b32 v6, -7
	v_dual_mov_b32 v22, v2 :: v_dual_mov_b32 v23, v3
	s_mov_b32 s35, exec_lo
	s_and_not1_b32 exec_lo, s37, exec_lo
	s_cbranch_execz .L0_6
	v_cmp_le_i32_e32 vcc_lo, 0, v1
	s_and_not1_b32 s34, exec_lo, vcc_lo
	s_and_b32 exec_lo, exec_lo, vcc_lo
	s_cbranch_execz .L0_5
	v_cmp_lt_f32_e32 vcc_lo, 0, v0
	v_cmp_gt_f32_e64 s32, v4, 0
	v_cmp_ne_u32_e64 s30, v34, 0
	s_wait_alu depctr_va_vcc(0)
	v_cndmask_b32_e32 v20, 0x7f800000, v0, vcc_lo
	s_wait_alu depctr_va_sdst(0)
	v_cndmask_b32_e64 v19, 0x7f800000, v4, s32
	s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_4) | instid1(VALU_DEP_2)
	v_cmp_lt_f32_e32 vcc_lo, v19, v20
	s_xor_b32 s30, vcc_lo, s30
	s_wait_alu depctr_sa_sdst(0)
	v_cndmask_b32_e64 v38, v20, v19, s30
	v_cndmask_b32_e64 v27, v2, v6, s30
	v_cmp_lt_f32_e32 vcc_lo, v38, v24
	v_cmp_lt_i32_e64 s31, v27, 0
	s_wait_alu depctr_va_vcc(0)
	v_cndmask_b32_e32 v21, v24, v38, vcc_lo
	s_and_b32 s31, vcc_lo, s31
	s_and_b32 s30, s30, exec_lo
	s_and_not1_b32 s29, s15, exec_lo
	s_wait_alu depctr_sa_sdst(0)
	s_or_b32 s15, s29, s30
	s_and_b32 s27, exec_lo, s31
	s_or_b32 s19, s19, s27
	s_and_not1_b32 exec_lo, exec_lo, s31
	v_mov_b32_e32 v34, 0
	v_mov_b32_e32 v24, v21
.L0_5:
	s_or_b32 exec_lo, exec_lo, s34
	v_mov_b32_e32 v7, -7
.L0_6:
	s_or_b32 exec_lo, exec_lo, s35
.L0_7:
	s_or_b32 exec_lo, exec_lo, s40
	s_cbranch_execnz .L0_1
.L0_8:
	s_wait_alu depctr_sa_sdst(0)
	s_mov_b32 exec_lo, s19
	v_cmp_eq_u32_e32 vcc_lo, 0, v34
	s_wait_bvhcnt 0x0
	v_cndmask_b32_e64 v7, v19, v20, s15
	s_delay_alu instid0(VALU_DEP_1)
	v_cmp_lt_f32_e64 s17, v7, v24
	s_and_b32 vcc_lo, s17, vcc_lo
	s_wait_alu depctr_sa_sdst(0)
	v_cndmask_b32_e64 v34, 0, 1, vcc_lo
	v_cndmask_b32_e32 v4, -1, v32, vcc_lo
	s_or_b32 s14, s14, exec_lo
.L0_9:
	s_mov_b32 exec_lo, s13
	s_wait_alu depctr_sa_sdst(0)
	s_and_b32 exec_lo, exec_lo, s14
	s_cbranch_execz .L0_10
	v_mov_b32_e32 v7, v4
	s_branch .L0_0
.L0_10:
	s_mov_b32 exec_lo, s16
	buffer_store_b32 v24, v30, s[4:7], null offen
	s_endpgm
