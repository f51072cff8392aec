; 16 instructions, 20 SGPRs, 4 VGPRs
saxpy:
	s_load_dwordx4 s[8:11], s[4:5], 0x0
	s_load_dwordx4 s[12:15], s[4:5], 0x10
	s_mul_i32 s17, s6, 50
	v_add_nc_u32_e32 v0, s17, v0
	s_waitcnt lgkmcnt(0)
	v_cmpx_gt_u32_e32 s14, v0
	s_cbranch_execz .L0_0
	v_mad_u64_u32 v[2:3], vcc_lo, v0, 4, s[10:11]
	v_mad_u64_u32 v[0:1], vcc_lo, v0, 4, s[12:13]
	s_clause 0x1
	global_load_dword v2, v[2:3], off
	global_load_dword v3, v[0:1], off
	s_waitcnt vmcnt(0)
	v_fmac_f32_e32 v3, s8, v2
	global_store_dword v[0:1], v3, off
.L0_0:
	s_endpgm
