; 11 instructions, 2 SGPRs, 13 VGPRs
chain:
	s_load_b64 s[0:1], s[0:1], 0x0
	v_lshlrev_b32_e32 v12, 4, v0
	s_wait_kmcnt 0x0
	global_load_b128 v[0:3], v12, s[0:1]
	s_wait_loadcnt 0x0
	v_wmma_f16_16x16x16_f16 v[4:7], v[0:3], v[0:3], 0
	v_wmma_f16_16x16x16_f16 v[4:7], v[0:3], v[0:3], v[4:7]
	v_nop
	v_wmma_f16_16x16x16_f16 v[8:11], v[4:7], v[0:3], 0
	global_store_b128 v12, v[8:11], s[0:1]
	s_endpgm
