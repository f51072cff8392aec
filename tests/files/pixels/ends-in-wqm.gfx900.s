; 10 instructions, 11 SGPRs, 3 VGPRs
_amdgpu_ps_main:
	s_wqm_b64 exec, exec
	v_mul_f32_e32 v0, v0, v0
	v_mul_f32_e32 v0, 0x43800000, v0
	s_nop 1
	v_mov_b32_dpp v1, v0 quad_perm:[0,0,2,2] row_mask:0xf bank_mask:0xf bound_ctrl:1
	s_nop 1
	v_sub_f32_dpp v0, v0, v1 quad_perm:[1,1,3,3] row_mask:0xf bank_mask:0xf bound_ctrl:1
	v_add_f32_e32 v0, 1.0, v0
	exp mrt0 v0, off, off, off done vm
	s_endpgm
