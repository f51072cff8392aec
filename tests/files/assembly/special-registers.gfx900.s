; 30 instructions, 20 SGPRs, 3 VGPRs
k:
	s_load_dwordx4 s[8:11], s[4:5], 0x0
	v_lshlrev_b32_e32 v2, 2, v0
	s_waitcnt lgkmcnt(0)
	s_mov_b32 m0, s10
	s_lshl_b32 m0, m0, 1
	s_mov_b32 s12, m0
	s_add_u32 s15, s10, -1
	s_cselect_b32 s14, 1, 0
	s_and_b32 s14, s14, 1
	s_cselect_b32 s13, 1, 0
	s_bitcmp1_b32 s13, 0
	s_addc_u32 s12, s12, 0
	v_cmp_gt_u32_e32 vcc, 2, v0
	s_mov_b32 s0, vcc_lo
	s_mov_b32 s1, vcc_hi
	s_mov_b64 s[0:1], s[0:1]
	v_cmp_eq_u32_e64 s[2:3], v0, 3
	v_mov_b32_e32 v1, 0x3e8
	v_mov_b32_e32 v0, 0x7d0
	v_cndmask_b32_e64 v1, v1, v0, s[2:3]
	s_and_b64 s[0:1], s[0:1], exec
	v_mov_b32_e32 v0, 0
	s_mov_b64 s[2:3], exec
	s_mov_b32 exec_hi, s1
	s_mov_b32 exec_lo, s0
	v_mov_b32_e32 v0, 0x46
	s_mov_b64 exec, s[2:3]
	v_add3_u32 v1, s12, v1, v0
	global_store_dword v2, v1, s[8:9]
	s_endpgm
