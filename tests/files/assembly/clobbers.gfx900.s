; 26 instructions, 20 SGPRs, 22 VGPRs, 4 bytes of scratch
k:
	s_mov_b64 s[8:9], s[0:1]
	s_mov_b64 s[10:11], s[2:3]
	s_add_u32 s8, s8, s6
	s_addc_u32 s9, s9, 0
	v_mov_b32_e32 v2, v0
	s_load_dwordx4 s[12:15], s[4:5], 0x0
	v_lshlrev_b32_e32 v3, 2, v2
	s_waitcnt lgkmcnt(0)
	v_mov_b32_e32 v0, s14
	buffer_store_dword v0, off, s[8:11], 0
	s_waitcnt vmcnt(0)
	v_cmp_lt_u32_e64 s[6:7], v2, 2
	s_mov_b64 s[0:1], -1
	s_mov_b64 s[2:3], -1
	s_not_b64 s[4:5], 0
	s_mov_b32 m0, 0
	s_mov_b32 vcc_lo, 8
	v_mov_b32_e32 v0, -1
	v_mov_b32_e32 v1, -1
	buffer_load_dword v1, off, s[8:11], 0 glc
	s_waitcnt vmcnt(0)
	v_add_u32_e32 v1, v1, v2
	v_mul_u32_u24_e32 v2, 10, v2
	v_cndmask_b32_e64 v2, v2, v1, s[6:7]
	global_store_dword v3, v2, s[12:13]
	s_endpgm
