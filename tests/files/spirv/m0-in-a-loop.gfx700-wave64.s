; 16 instructions, 10 SGPRs, 2 VGPRs, 16 bytes of LDS
_amdgpu_cs_main:
	s_getpc_b64 s[4:5]
	s_mov_b32 s4, s1
	v_lshlrev_b32_e32 v1, 2, v0
	s_mov_b32 m0, -1
	ds_write_b32 v1, v0
	s_mov_b32 s9, 0
.L0_0:
	v_mov_b32_e32 v0, s9
	ds_add_u32 v1, v0
	s_add_i32 s9, s9, 1
	s_cmp_lt_u32 s9, s2
	s_cbranch_scc1 .L0_0
	ds_read_b32 v0, v1
	s_load_dwordx4 s[4:7], s[4:5], 0x0
	s_waitcnt lgkmcnt(0)
	buffer_store_dword v0, v1, s[4:7], 0 offen
	s_endpgm
