; 19 instructions, 10 SGPRs, 5 VGPRs, 600 bytes of LDS
reverse:
	s_load_dwordx2 s[0:1], s[4:5], 0x0
	v_lshlrev_b32_e32 v4, 2, v0
	s_waitcnt lgkmcnt(0)
	v_add_u32_e32 v1, vcc, s0, v4
	v_mov_b32_e32 v3, s1
	v_addc_u32_e32 v2, vcc, 0, v3, vcc
	flat_load_dword v3, v[1:2]
	v_lshlrev_b32_e32 v4, 2, v0
	s_mov_b32 m0, -1
	s_waitcnt vmcnt(0) lgkmcnt(0)
	ds_write_b32 v4, v3
	s_waitcnt lgkmcnt(0)
	s_barrier
	v_sub_u32_e32 v0, vcc, 0x95, v0
	v_lshlrev_b32_e32 v0, 2, v0
	ds_read_b32 v0, v0
	s_waitcnt lgkmcnt(0)
	flat_store_dword v[1:2], v0
	s_endpgm
