; 16 instructions, 14 SGPRs, 4 VGPRs
saxpy:
	s_load_dwordx4 s[0:3], s[4:5], 0x0
	s_load_dwordx4 s[8:11], s[4:5], 0x10
	s_mul_i32 s4, s6, 50
	v_add_nc_u32_e32 v0, s4, v0
	s_waitcnt lgkmcnt(0)
	v_cmpx_gt_u32_e32 s10, v0
	s_cbranch_execz .L0_0
	v_mad_u64_u32 v[2:3], vcc_lo, v0, 4, s[2:3]
	v_mad_u64_u32 v[0:1], vcc_lo, v0, 4, s[8:9]
	s_clause 0x1
	global_load_dword v2, v[2:3], off
	global_load_dword v3, v[0:1], off
	s_waitcnt vmcnt(0)
	v_fmac_f32_e32 v3, s0, v2
	global_store_dword v[0:1], v3, off
.L0_0:
	s_endpgm
