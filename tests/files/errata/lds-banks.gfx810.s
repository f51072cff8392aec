; 6 instructions, 6 SGPRs, 3 VGPRs
_amdgpu_ps_main:
	s_mov_b32 m0, s0
	v_interp_mov_f32_e32 v2, p0, attr2.y
	v_interp_p1lv_f16 v2, v0, attr2.y, v2 high
	v_interp_p2_f16 v1, v1, attr2.y, v2 high
	v_interp_p1_f32_e32 v2, v0, attr0.x
	v_mov_b32_e32 v0, v2
