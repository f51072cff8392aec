; 20 instructions, 9 SGPRs, 3 VGPRs, 256 bytes of LDS
count:
	s_load_dwordx4 s[0:3], s[4:5], 0x0
	v_lshlrev_b32_e32 v1, 2, v0
	s_mov_b32 m0, -1
	ds_write_b32 v1, v0
	s_mov_b32 s4, 0
.L0_0:
	ds_read_b32 v2, v1
	s_waitcnt lgkmcnt(0)
	v_add_u32_e32 v2, vcc, 10, v2
	ds_write_b32 v1, v2
	s_add_i32 s4, s4, 1
	s_cmp_lt_u32 s4, s2
	s_cbranch_scc1 .L0_0
	ds_read_b32 v2, v1
	v_lshlrev_b32_e32 v1, 2, v0
	v_add_u32_e32 v0, vcc, s0, v1
	v_mov_b32_e32 v1, s1
	v_addc_u32_e32 v1, vcc, 0, v1, vcc
	s_waitcnt lgkmcnt(0)
	flat_store_dword v[0:1], v2
	s_endpgm
