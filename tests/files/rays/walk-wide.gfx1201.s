; 11 instructions, 8 SGPRs, 25 VGPRs
_amdgpu_cs_main:
	v_and_b32_e32 v3, 0xff, v3
	s_mov_b32 s5, exec_lo
.L0_0:
	image_bvh8_intersect_ray v[15:24], [v[0:1], v[2:3], v[4:6], v[7:9], v10], s[0:3]
	s_wait_bvhcnt 0x0
	ds_bvh_stack_push8_pop1_rtn_b32 v10, v11, v12, v[15:22] offset:16
	s_wait_dscnt 0x0
	v_cmpx_ne_u32_e32 -2, v10
	s_cbranch_execnz .L0_0
	s_mov_b32 exec_lo, s5
	global_store_b96 v[13:14], v[4:6], off
	s_endpgm
