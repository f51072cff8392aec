; 11 instructions, 4 SGPRs, 20 VGPRs
_amdgpu_ps_main:
	v_perm_b32 v17, v15, v13, 0x5040100
	v_perm_b32 v18, v15, v13, 0x7060302
	v_perm_b32 v19, v16, v14, 0x5040100
	s_clause 0x1
	image_bvh64_intersect_ray v[7:10], [v[10:11], v6, v[3:5], v[7:9], v[0:2]], s[0:3]
	image_bvh_intersect_ray v[0:3], [v12, v6, v[3:5], v[17:19]], s[0:3] a16
	s_waitcnt vmcnt(0)
	v_xor_b32_e32 v0, v7, v0
	v_xor_b32_e32 v1, v8, v1
	v_xor_b32_e32 v2, v9, v2
	v_xor_b32_e32 v3, v10, v3
