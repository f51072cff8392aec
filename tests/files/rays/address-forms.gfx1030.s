; 10 instructions, 5 SGPRs, 17 VGPRs
_amdgpu_ps_main:
	v_perm_b32 v14, v15, v14, 0x5040100
	v_alignbit_b32 v15, v16, v15, 16
	s_clause 0x1
	image_bvh64_intersect_ray v[7:10], [v10, v11, v6, v3, v4, v5, v7, v8, v9, v0, v1, v2], s[0:3]
	image_bvh_intersect_ray v[0:3], [v12, v6, v3, v4, v5, v13, v14, v15], s[0:3] a16
	s_waitcnt vmcnt(0)
	v_xor_b32_e32 v0, v7, v0
	v_xor_b32_e32 v1, v8, v1
	v_xor_b32_e32 v2, v9, v2
	v_xor_b32_e32 v3, v10, v3
