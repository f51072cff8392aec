; 72 instructions, 28 SGPRs, 22 VGPRs
_amdgpu_ps_main:
	s_mov_b32 s0, s3
	s_mov_b32 s1, s4
	s_load_dwordx4 s[20:23], s[0:1], 0x80
	s_mov_b32 s0, s3
	s_mov_b32 s1, s4
	s_load_dwordx4 s[24:27], s[0:1], 0x40
	s_mov_b32 s2, exec_lo
	s_wqm_b32 exec_lo, s2
	v_bfe_u32 v19, v2, 2, 1
	v_lshlrev_b32_e32 v5, 5, v19
	s_mov_b32 s0, s3
	s_mov_b32 s1, s4
	global_load_dwordx4 v[11:14], v5, s[0:1]
	s_mov_b32 s0, s3
	s_mov_b32 s1, s4
	global_load_dwordx4 v[15:18], v5, s[0:1] offset:16
	v_lshlrev_b32_e32 v20, 2, v2
	s_waitcnt vmcnt(0)
	v_mov_b32_e32 v3, v11
	v_mov_b32_e32 v4, v12
	v_mov_b32_e32 v5, v13
	v_mov_b32_e32 v6, v14
	v_mov_b32_e32 v7, v15
	v_mov_b32_e32 v8, v16
	v_mov_b32_e32 v9, v17
	v_mov_b32_e32 v10, v18
.L0_0:
	v_readfirstlane_b32 s8, v3
	v_readfirstlane_b32 s9, v4
	v_readfirstlane_b32 s10, v5
	v_readfirstlane_b32 s11, v6
	v_readfirstlane_b32 s12, v7
	v_readfirstlane_b32 s13, v8
	v_readfirstlane_b32 s14, v9
	v_readfirstlane_b32 s15, v10
	v_cmp_eq_u64_e64 s17, s[8:9], v[3:4]
	v_cmp_eq_u64_e64 s16, s[10:11], v[5:6]
	s_and_b32 s17, s17, s16
	v_cmp_eq_u64_e64 s16, s[12:13], v[7:8]
	s_and_b32 s17, s17, s16
	v_cmp_eq_u64_e64 s16, s[14:15], v[9:10]
	s_and_b32 s17, s17, s16
	s_and_saveexec_b32 s16, s17
	s_waitcnt vmcnt(0) lgkmcnt(0)
	image_sample v21, v[0:1], s[8:15], s[24:27] dmask:0x1 dim:SQ_RSRC_IMG_2D
	s_xor_b32 exec_lo, exec_lo, s16
	s_cbranch_execnz .L0_0
	s_mov_b32 exec_lo, s2
	v_and_b32_e32 v3, 1, v2
	v_lshlrev_b32_e32 v3, 4, v3
	s_mov_b32 s0, s3
	s_mov_b32 s1, s4
	global_load_dwordx4 v[3:6], v3, s[0:1] offset:96
	v_and_b32_e32 v2, -4, v2
	s_mov_b32 s6, exec_lo
.L0_1:
	s_waitcnt vmcnt(0)
	v_readfirstlane_b32 s0, v3
	v_readfirstlane_b32 s1, v4
	v_readfirstlane_b32 s2, v5
	v_readfirstlane_b32 s3, v6
	v_cmp_eq_u64_e64 s5, s[0:1], v[3:4]
	v_cmp_eq_u64_e64 s4, s[2:3], v[5:6]
	s_and_b32 s5, s5, s4
	s_and_saveexec_b32 s4, s5
	buffer_load_dword v1, v2, s[0:3], 0 offen
	s_xor_b32 exec_lo, exec_lo, s4
	s_cbranch_execnz .L0_1
	s_mov_b32 exec_lo, s6
	buffer_store_dword v19, v20, s[20:23], 0 offen
	s_waitcnt vmcnt(0)
	v_add_f32_e32 v21, v21, v1
	exp mrt0 v21, off, off, off done vm
	s_endpgm
