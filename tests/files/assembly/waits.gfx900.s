; 20 instructions, 11 SGPRs, 5 VGPRs, 8 bytes of LDS
k:
	s_load_dwordx2 s[0:1], s[4:5], 0x0
	v_lshlrev_b32_e32 v4, 2, v0
	s_waitcnt lgkmcnt(0)
	v_add_co_u32_e32 v1, vcc, s0, v4
	v_mov_b32_e32 v3, s1
	v_addc_co_u32_e32 v2, vcc, 0, v3, vcc
	flat_load_dword v3, v[1:2]
	s_waitcnt vmcnt(0) lgkmcnt(0)
	v_lshl_add_u32 v3, v3, 1, v3
	v_lshlrev_b32_e32 v0, 2, v0
	ds_write_b32 v0, v3
	ds_read_b32 v1, v0
	s_waitcnt lgkmcnt(0)
	v_lshlrev_b32_e32 v1, 1, v1
	ds_write_b32 v0, v1
	ds_read_b32 v0, v0
	s_waitcnt lgkmcnt(0)
	v_add_u32_e32 v0, 3, v0
	global_store_dword v4, v0, s[0:1]
	s_endpgm
