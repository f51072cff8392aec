; 28 instructions, 30 SGPRs, 3 VGPRs
_amdgpu_ps_main:
	s_mov_b32 s27, exec_lo
	s_wqm_b32 exec_lo, exec_lo
	s_getpc_b64 s[2:3]
	s_mov_b32 s2, s1
	s_load_b128 s[20:23], s[2:3], 0x0
	v_cvt_u32_f32_e32 v0, v2
	s_delay_alu instid0(VALU_DEP_1)
	v_lshlrev_b32_e32 v0, 2, v0
	v_cmp_gt_f32_e32 vcc_lo, 4.0, v2
	s_and_saveexec_b32 s26, vcc_lo
	v_mul_f32_e32 v1, v2, v2
	s_and_saveexec_b32 s25, s27
	v_mov_b32_e32 v2, 1
	s_waitcnt lgkmcnt(0)
	buffer_store_b32 v2, v0, s[20:23], 0 offen
	s_mov_b32 exec_lo, s25
	s_and_not1_b32 exec_lo, s26, exec_lo
	v_mul_f32_e32 v1, 0x40400000, v2
	s_and_saveexec_b32 s24, s27
	v_mov_b32_e32 v2, 2
	buffer_atomic_add_u32 v2, v0, s[20:23], 0 offen
	s_mov_b32 exec_lo, s26
	v_mov_b32_dpp v0, v1 quad_perm:[0,0,0,0] row_mask:0xf bank_mask:0xf bound_ctrl:1
	s_delay_alu instid0(VALU_DEP_1)
	v_sub_f32_dpp v0, v1, v0 quad_perm:[1,1,1,1] row_mask:0xf bank_mask:0xf bound_ctrl:1
	s_mov_b32 exec_lo, s27
	exp mrt0 v0, off, off, off done
	s_endpgm
