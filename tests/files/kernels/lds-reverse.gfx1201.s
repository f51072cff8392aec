; 18 instructions, 2 SGPRs, 4 VGPRs, 600 bytes of LDS
reverse:
	s_load_b64 s[0:1], s[0:1], 0x0
	v_lshlrev_b32_e32 v3, 2, v0
	s_wait_kmcnt 0x0
	global_load_b32 v2, v3, s[0:1]
	v_lshlrev_b32_e32 v1, 2, v0
	s_wait_loadcnt 0x0
	ds_store_b32 v1, v2
	s_wait_dscnt 0x0
	s_barrier_signal -1
	s_barrier_wait -1
	global_inv scope:SCOPE_SE
	v_sub_nc_u32_e32 v0, 0x95, v0
	s_delay_alu instid0(VALU_DEP_1)
	v_lshlrev_b32_e32 v0, 2, v0
	ds_load_b32 v0, v0
	s_wait_dscnt 0x0
	global_store_b32 v3, v0, s[0:1]
	s_endpgm
