; 4 instructions, 4 SGPRs, 13 VGPRs
_amdgpu_ps_main:
	image_bvh_intersect_ray v[0:3], [v0, v1, v[2:4], v[5:7], v[8:10]], s[0:3]
	s_wait_bvhcnt 0x0
	v_mov_b32_e32 v4, 1
	global_store_b32 v[11:12], v4, off scope:SCOPE_DEV
