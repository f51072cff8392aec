; 23 instructions, 15 SGPRs, 4 VGPRs
_amdgpu_ps_main:
	v_and_b32_e32 v0, 1, v2
	v_cmp_ne_u32_e32 vcc_lo, 0, v0
	s_and_saveexec_b32 s12, vcc_lo
	s_cbranch_execz .L0_0
	s_or_saveexec_b32 vcc_lo, -1
	v_cndmask_b32_e32 v3, 0x64, v2, vcc_lo
	v_add_nc_u32_dpp v3, v3, v3 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf bound_ctrl:1
	v_add_nc_u32_dpp v3, v3, v3 quad_perm:[2,3,0,1] row_mask:0xf bank_mask:0xf bound_ctrl:1
	s_mov_b32 exec_lo, vcc_lo
	v_mov_b32_e32 v1, v3
.L0_0:
	s_andn2_b32 exec_lo, s12, exec_lo
	s_cbranch_execz .L0_1
	s_mov_b32 s0, s3
	s_mov_b32 s1, s4
	s_load_dwordx4 s[8:11], s[0:1], 0x80
	v_lshlrev_b32_e32 v0, 2, v2
	v_lshl_add_u32 v1, v2, 1, v2
	s_waitcnt lgkmcnt(0)
	buffer_store_dword v1, v0, s[8:11], 0 offen
.L0_1:
	s_mov_b32 exec_lo, s12
	v_cvt_f32_u32_e32 v0, v1
	exp mrt0 v0, off, off, off done vm
	s_endpgm
