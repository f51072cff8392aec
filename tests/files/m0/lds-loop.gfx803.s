; 20 instructions, 16 SGPRs, 3 VGPRs, 256 bytes of LDS
count:
	s_load_dwordx4 s[8:11], s[4:5], 0x0
	v_lshlrev_b32_e32 v1, 2, v0
	s_mov_b32 m0, -1
	ds_write_b32 v1, v0
	s_mov_b32 s13, 0
.L0_0:
	ds_read_b32 v2, v1
	s_waitcnt lgkmcnt(0)
	v_add_u32_e32 v2, vcc, 10, v2
	ds_write_b32 v1, v2
	s_add_i32 s13, s13, 1
	s_cmp_lt_u32 s13, s10
	s_cbranch_scc1 .L0_0
	ds_read_b32 v2, v1
	v_lshlrev_b32_e32 v1, 2, v0
	v_add_u32_e32 v0, vcc, s8, v1
	v_mov_b32_e32 v1, s9
	v_addc_u32_e32 v1, vcc, 0, v1, vcc
	s_waitcnt lgkmcnt(0)
	flat_store_dword v[0:1], v2
	s_endpgm
