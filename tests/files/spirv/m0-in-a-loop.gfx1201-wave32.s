; 18 instructions, 10 SGPRs, 2 VGPRs, 16 bytes of LDS
_amdgpu_cs_main:
	s_getpc_b64 s[4:5]
	s_sext_i32_i16 s5, s5
	s_mov_b32 s4, s1
	s_mov_b32 s9, 0
	v_lshlrev_b32_e32 v1, 2, v0
	ds_store_b32 v1, v0
.L0_0:
	v_mov_b32_e32 v0, s9
	ds_add_u32 v1, v0
	s_add_co_i32 s9, s9, 1
	s_wait_alu depctr_sa_sdst(0)
	s_cmp_lt_u32 s9, s2
	s_cbranch_scc1 .L0_0
	ds_load_b32 v0, v1
	s_load_b128 s[4:7], s[4:5], 0x0
	s_wait_dscnt 0x0
	s_wait_kmcnt 0x0
	buffer_store_b32 v0, v1, s[4:7], null offen
	s_endpgm
