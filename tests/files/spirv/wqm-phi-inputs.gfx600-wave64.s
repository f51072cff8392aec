; 30 instructions, 12 SGPRs, 3 VGPRs
_amdgpu_ps_main:
	s_mov_b64 s[2:3], exec
	s_wqm_b64 exec, exec
	s_getpc_b64 s[4:5]
	s_mov_b32 s4, s1
	s_load_dwordx4 s[4:7], s[4:5], 0x0
	v_cvt_u32_f32_e32 v0, v2
	v_lshlrev_b32_e32 v0, 2, v0
	v_cmp_gt_f32_e32 vcc, 4.0, v2
	s_and_saveexec_b64 s[0:1], vcc
	v_mul_f32_e32 v2, v2, v2
	s_and_saveexec_b64 s[8:9], s[2:3]
	v_mov_b32_e32 v1, 1
	s_waitcnt lgkmcnt(0)
	buffer_store_dword v1, v0, s[4:7], 0 offen
	s_mov_b64 exec, s[8:9]
	s_andn2_b64 exec, s[0:1], exec
	v_mul_f32_e32 v2, 0x40400000, v2
	s_and_saveexec_b64 s[8:9], s[2:3]
	s_waitcnt expcnt(0)
	v_mov_b32_e32 v1, 2
	buffer_atomic_add v1, v0, s[4:7], 0 offen
	s_mov_b64 exec, s[0:1]
	ds_swizzle_b32 v0, v2 offset:32853
	s_waitcnt expcnt(0)
	ds_swizzle_b32 v1, v2 offset:32768
	s_waitcnt lgkmcnt(0)
	v_sub_f32_e32 v0, v0, v1
	s_mov_b64 exec, s[2:3]
	exp mrt0 v0, off, off, off done vm
	s_endpgm
