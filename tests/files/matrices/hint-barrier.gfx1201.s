; 40 instructions, 8 SGPRs, 18 VGPRs, 2048 bytes of LDS
hinted:
	s_load_b128 s[4:7], s[0:1], 0x0
	v_lshlrev_b32_e32 v13, 6, v0
	v_lshlrev_b32_e32 v17, 6, v0
	s_wait_kmcnt 0x0
	s_clause 0x3
	global_load_b128 v[1:4], v13, s[4:5]
	global_load_b128 v[5:8], v13, s[4:5] offset:16
	global_load_b128 v[9:12], v13, s[4:5] offset:32
	global_load_b128 v[13:16], v13, s[4:5] offset:48
	s_wait_loadcnt 0x3
	ds_store_b128 v17, v[1:4]
	s_wait_loadcnt 0x2
	ds_store_b128 v17, v[5:8] offset:16
	s_wait_loadcnt 0x1
	ds_store_b128 v17, v[9:12] offset:32
	s_wait_loadcnt 0x0
	ds_store_b128 v17, v[13:16] offset:48
	s_wait_dscnt 0x0
	global_inv scope:SCOPE_SE
	s_barrier_signal -1
	s_barrier_wait -1
	v_xor_b32_e32 v17, 1, v0
	s_delay_alu instid0(VALU_DEP_1)
	v_lshlrev_b32_e32 v17, 6, v17
	ds_load_b128 v[9:12], v17
	ds_load_b128 v[13:16], v17 offset:16
	s_wait_dscnt 0x0
	v_wmma_f32_16x16x16_f16 v[1:8], v[9:12], v[9:12], 0
	v_wmma_f32_16x16x16_f16 v[1:8], v[13:16], v[13:16], v[1:8]
	s_setprio 1
	ds_load_b128 v[9:12], v17 offset:32
	ds_load_b128 v[13:16], v17 offset:48
	s_wait_dscnt 0x0
	v_wmma_f32_16x16x16_f16 v[1:8], v[9:12], v[9:12], v[1:8]
	v_wmma_f32_16x16x16_f16 v[1:8], v[13:16], v[13:16], v[1:8]
	s_setprio 0
	v_lshlrev_b32_e32 v0, 5, v0
	global_store_b128 v0, v[1:4], s[6:7]
	global_store_b128 v0, v[5:8], s[6:7] offset:16
	s_endpgm
