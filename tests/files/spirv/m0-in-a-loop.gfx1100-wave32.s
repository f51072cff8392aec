; 15 instructions, 22 SGPRs, 2 VGPRs, 16 bytes of LDS
_amdgpu_cs_main:
	s_getpc_b64 s[4:5]
	s_mov_b32 s4, s1
	s_mov_b32 s21, 0
	v_lshlrev_b32_e32 v1, 2, v0
	ds_store_b32 v1, v0
.L0_0:
	v_mov_b32_e32 v0, s21
	ds_add_u32 v1, v0
	s_add_i32 s21, s21, 1
	s_cmp_lt_u32 s21, s2
	s_cbranch_scc1 .L0_0
	ds_load_b32 v0, v1
	s_load_b128 s[16:19], s[4:5], 0x0
	s_waitcnt lgkmcnt(0)
	buffer_store_b32 v0, v1, s[16:19], 0 offen
	s_endpgm
