; 236 instructions, 30 SGPRs, 32 VGPRs, 2048 bytes of LDS
_amdgpu_cs_main:
	s_getpc_b64 s[2:3]
	s_mov_b32 s0, s1
	s_mov_b32 s1, s3
	s_load_dwordx4 s[4:7], s[0:1], 0x0
	s_load_dwordx2 s[12:13], s[0:1], 0x10
	v_lshlrev_b32_e32 v20, 2, v0
	v_lshlrev_b32_e32 v19, 4, v0
	s_waitcnt lgkmcnt(0)
	buffer_load_dwordx3 v[16:18], v19, s[4:7], 0 offen
	s_cmp_lg_u64 s[12:13], 0
	v_mov_b32_e32 v0, -2
	ds_write_b32 v20, v0
	v_mov_b32_e32 v23, 4.0
	s_mov_b32 s8, 0
	s_mov_b32 s9, 0x83000000
	s_mov_b32 s10, -1
	s_mov_b32 s11, 0x810003ff
	s_mov_b32 s14, exec_lo
	s_cbranch_scc0 .L0_8
	s_and_b32 s15, s2, 0xffffff00
	s_cmp_lg_u64 s[12:13], 0
	s_cselect_b32 s0, s12, s15
	s_cselect_b32 s1, s13, s3
	s_load_dword s15, s[0:1], 0x0
	s_waitcnt lgkmcnt(0)
	s_cselect_b32 s15, s15, 0
	s_add_u32 s0, s0, s15
	s_addc_u32 s1, s1, 0
	s_lshr_b64 s[2:3], s[0:1], 3
	s_and_b32 s15, s3, 0x1fff
	s_cmp_lg_u64 s[12:13], 0
	s_cselect_b32 s16, 5, -2
	s_waitcnt vmcnt(0)
	v_rcp_f32_e32 v21, v16
	v_rcp_f32_e32 v22, v17
	v_rcp_f32_e32 v24, v18
	v_mov_b32_e32 v14, s16
	v_mov_b32_e32 v30, -6
	v_mov_b32_e32 v29, 0x80
	v_mov_b32_e32 v26, -1
	v_mov_b32_e32 v25, 40
	v_mov_b32_e32 v0, s2
	v_mov_b32_e32 v8, s15
	v_mov_b32_e32 v15, 0
	v_mov_b32_e32 v7, 0
	v_mov_b32_e32 v11, 0
	v_mov_b32_e32 v23, 4.0
	v_mov_b32_e32 v5, v16
	v_mov_b32_e32 v6, v17
	v_mov_b32_e32 v9, v18
	v_mov_b32_e32 v10, v21
	v_mov_b32_e32 v12, v22
	v_mov_b32_e32 v13, v24
.L0_0:
	v_cmp_eq_u32_e32 vcc_lo, -1, v14
	s_and_saveexec_b32 s16, vcc_lo
	v_add_nc_u32_e32 v29, 0xffffff80, v29
	v_mov_b32_e32 v27, -1
	v_and_or_b32 v28, v29, 0x780, v20
	ds_wrxchg_rtn_b32 v14, v28, v27
	s_mov_b32 exec_lo, s16
	s_waitcnt lgkmcnt(0)
	v_cmp_le_u32_e32 vcc_lo, -2, v14
	v_cmp_le_i32_e64 s18, v29, v26
	s_or_b32 s18, vcc_lo, s18
	s_andn2_b32 s16, exec_lo, s18
	s_and_b32 exec_lo, exec_lo, s18
	s_cbranch_execz .L0_3
	v_cmpx_ne_u32_e32 -2, v14
	s_cbranch_execz .L0_3
	v_cmp_eq_u32_e32 vcc_lo, -1, v14
	v_mov_b32_e32 v1, -1
	v_mov_b32_e32 v2, 40
	v_mov_b32_e32 v4, s2
	v_mov_b32_e32 v3, s15
	v_mov_b32_e32 v27, 0
	v_mov_b32_e32 v28, 0
	v_mov_b32_e32 v31, 0
	s_andn2_b32 s20, exec_lo, vcc_lo
	s_andn1_saveexec_b32 s17, vcc_lo
	v_mov_b32_e32 v5, v16
	v_mov_b32_e32 v6, v17
	v_mov_b32_e32 v8, v3
	v_mov_b32_e32 v9, v18
	v_mov_b32_e32 v10, v21
	v_mov_b32_e32 v12, v22
	v_mov_b32_e32 v13, v24
	v_mov_b32_e32 v25, v2
	v_mov_b32_e32 v26, v1
	s_andn2_b32 exec_lo, s17, exec_lo
	s_cbranch_execz .L0_2
	v_add_nc_u32_e32 v29, 0x80, v29
	v_not_b32_e32 v30, v30
	v_mov_b32_e32 v4, v0
	v_mov_b32_e32 v27, v15
	v_mov_b32_e32 v28, v7
	v_mov_b32_e32 v31, v11
.L0_1:
	v_cmp_eq_u32_e64 s27, v30, 5
	v_lshrrev_b32_e32 v0, 3, v25
	v_cndmask_b32_e64 v4, v4, s2, s27
	v_cndmask_b32_e64 v7, v30, v0, s27
	v_cndmask_b32_e64 v8, v8, s15, s27
	v_and_b32_e32 v0, -8, v4
	v_lshrrev_b32_e32 v2, 3, v7
	v_bfe_i32 v1, v8, 0, 13
	v_not_b32_e32 v2, v2
	v_lshlrev_b64 v[0:1], 3, v[0:1]
	v_lshlrev_b32_e32 v3, 2, v2
	v_bfe_i32 v2, v2, 29, 1
	v_add_co_u32 v0, vcc_lo, v0, v3
	v_add_co_ci_u32_e32 v1, vcc_lo, v1, v2, vcc_lo
	global_load_dword v30, v[0:1], off
	s_waitcnt vmcnt(0)
	v_cmpx_ne_u32_e32 -1, v30
	s_cbranch_execz .L0_2
	v_add_co_u32 v0, vcc_lo, v4, v30
	v_cndmask_b32_e64 v27, v27, 0, s27
	v_cndmask_b32_e64 v28, v28, 0, s27
	v_cndmask_b32_e64 v31, v31, 0, s27
	v_cndmask_b32_e64 v5, v5, v16, s27
	v_cndmask_b32_e64 v6, v6, v17, s27
	v_cndmask_b32_e64 v9, v9, v18, s27
	v_cndmask_b32_e64 v10, v10, v21, s27
	v_cndmask_b32_e64 v12, v12, v22, s27
	v_cndmask_b32_e64 v13, v13, v24, s27
	v_add_co_ci_u32_e32 v1, vcc_lo, 0, v8, vcc_lo
	image_bvh64_intersect_ray v[0:3], [v0, v1, v23, v27, v28, v31, v5, v6, v9, v10, v12, v13], s[8:11]
	s_waitcnt vmcnt(0)
	v_cmp_ne_u32_e32 vcc_lo, v0, v7
	v_cmp_ne_u32_e64 s25, v1, v7
	v_cmp_ne_u32_e64 s24, v2, v7
	v_cndmask_b32_e64 v26, v26, -1, s27
	v_cndmask_b32_e64 v25, v25, 40, s27
	v_cndmask_b32_e64 v0, v1, -1, vcc_lo
	v_cndmask_b32_e64 v0, v2, v0, s25
	v_cndmask_b32_e64 v14, v3, v0, s24
	v_cmp_eq_u32_e32 vcc_lo, -1, v14
	s_andn2_b32 s23, exec_lo, vcc_lo
	s_or_b32 s20, s20, s23
	s_and_b32 exec_lo, exec_lo, vcc_lo
	s_cbranch_execnz .L0_1
.L0_2:
	s_mov_b32 exec_lo, s20
	v_mov_b32_e32 v0, v4
	v_mov_b32_e32 v7, v28
	v_mov_b32_e32 v11, v31
	v_mov_b32_e32 v15, v27
.L0_3:
	s_or_b32 exec_lo, exec_lo, s16
	s_cbranch_execz .L0_8
	v_add_co_u32 v4, vcc_lo, v0, v14
	v_and_b32_e32 v27, 6, v14
	v_not_b32_e32 v30, v14
	v_add_co_ci_u32_e32 v1, vcc_lo, 0, v8, vcc_lo
	image_bvh64_intersect_ray v[1:4], [v4, v1, v23, v15, v7, v11, v5, v6, v9, v10, v12, v13], s[8:11]
	v_cmp_eq_u32_e32 vcc_lo, 4, v27
	s_and_saveexec_b32 s19, vcc_lo
	s_cbranch_execz .L0_4
	s_waitcnt vmcnt(0)
	v_cmp_ne_u32_e32 vcc_lo, -1, v4
	v_and_or_b32 v14, v29, 0x780, v20
	ds_write_b32 v14, v4
	v_add_nc_u32_e32 v4, 0x80, v29
	v_cmp_ne_u32_e64 s18, v3, -1
	v_cmp_ne_u32_e64 s17, v2, -1
	v_cndmask_b32_e32 v4, v29, v4, vcc_lo
	v_and_or_b32 v14, v4, 0x780, v20
	ds_write_b32 v14, v3
	v_add_nc_u32_e32 v3, 0x80, v4
	v_cndmask_b32_e64 v4, v4, v3, s18
	v_and_or_b32 v3, v4, 0x780, v20
	ds_write_b32 v3, v2
	v_add_nc_u32_e32 v2, 0x80, v4
	v_cndmask_b32_e64 v29, v4, v2, s17
.L0_4:
	s_andn2_b32 exec_lo, s19, exec_lo
	s_cbranch_execz .L0_7
	v_cmp_lt_u32_e32 vcc_lo, 4, v27
	s_and_saveexec_b32 s16, vcc_lo
	s_cbranch_execz .L0_6
	s_waitcnt vmcnt(0)
	v_and_b32_e32 v1, 1, v14
	v_mov_b32_e32 v27, -1
	v_cmp_eq_u32_e32 vcc_lo, 0, v1
	s_and_saveexec_b32 s17, vcc_lo
	s_cbranch_execz .L0_5
	v_lshlrev_b32_e32 v25, 3, v14
	v_add_nc_u32_e32 v26, -1, v29
	v_mov_b32_e32 v30, -6
	v_and_b32_e32 v8, 0xffffffc0, v25
	s_clause 0x3
	global_load_dwordx4 v[0:3], v8, s[0:1]
	global_load_dwordx4 v[12:15], v8, s[0:1] offset:16
	global_load_dwordx4 v[4:7], v8, s[0:1] offset:32
	global_load_dwordx4 v[8:11], v8, s[0:1] offset:48
	s_waitcnt vmcnt(0)
	v_fmac_f32_e32 v15, 0, v14
	v_fmac_f32_e32 v7, 0, v6
	v_fmac_f32_e32 v11, 0, v10
	v_mul_f32_e32 v14, v14, v18
	v_mul_f32_e32 v6, v6, v18
	v_mul_f32_e32 v10, v10, v18
	v_and_b32_e32 v2, 0xff000000, v2
	v_fmac_f32_e32 v15, 0, v13
	v_fmac_f32_e32 v14, v13, v17
	v_fmac_f32_e32 v6, v5, v17
	v_fmac_f32_e32 v10, v9, v17
	v_fmac_f32_e32 v7, 0, v5
	v_fmac_f32_e32 v11, 0, v9
	v_fma_f32 v5, v12, v16, v14
	v_fmac_f32_e32 v6, v4, v16
	v_fma_f32 v9, v8, v16, v10
	v_cmp_ne_u32_e32 vcc_lo, 0, v2
	v_fmac_f32_e32 v15, 0, v12
	v_rcp_f32_e32 v10, v5
	v_rcp_f32_e32 v12, v6
	v_rcp_f32_e32 v13, v9
	v_fmac_f32_e32 v7, 0, v4
	v_fmac_f32_e32 v11, 0, v8
	v_cndmask_b32_e64 v27, -1, 5, vcc_lo
	v_and_b32_e32 v8, 0x1fff, v1
.L0_5:
	s_mov_b32 exec_lo, s17
.L0_6:
	s_andn2_b32 exec_lo, s16, exec_lo
	s_waitcnt vmcnt(0)
	v_rcp_f32_e32 v28, v2
	v_mov_b32_e32 v27, -1
	v_mul_f32_e32 v28, v1, v28
	v_cmp_lt_f32_e32 vcc_lo, 0, v28
	v_cmp_lt_f32_e64 s17, v28, v23
	s_and_b32 vcc_lo, s17, vcc_lo
	v_cndmask_b32_e32 v23, v23, v28, vcc_lo
	s_mov_b32 exec_lo, s16
	v_mov_b32_e32 v1, v27
.L0_7:
	s_mov_b32 exec_lo, s19
	s_waitcnt vmcnt(0)
	v_mov_b32_e32 v14, v1
	s_branch .L0_0
.L0_8:
	s_mov_b32 exec_lo, s14
	buffer_store_dword v23, v19, s[4:7], 0 offen
	s_endpgm
