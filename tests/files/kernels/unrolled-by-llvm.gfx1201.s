; 22 instructions, 10 SGPRs, 5 VGPRs, 8192 bytes of LDS
sums:
	s_load_b128 s[4:7], s[0:1], 0x0
	s_mov_b32 s9, -2
	v_lshlrev_b32_e32 v1, 2, v0
	v_add_nc_u32_e32 v3, 1, v0
	s_delay_alu instid0(VALU_DEP_2)
	v_add_nc_u32_e32 v4, 0x1000, v1
.L0_0:
	s_wait_kmcnt 0x0
	v_mov_b32_e32 v2, s7
	ds_store_2addr_b32 v4, v3, v2 offset1:16
	s_wait_loadcnt_dscnt 0x0
	global_inv scope:SCOPE_SE
	s_barrier_signal -1
	s_barrier_wait -1
	ds_load_2addr_b32 v[1:2], v4 offset1:16
	s_wait_dscnt 0x0
	v_add_nc_u32_e32 v3, v1, v2
	s_add_co_i32 s9, s9, 2
	s_cmp_eq_u32 s9, s6
	s_cbranch_scc0 .L0_0
	v_lshlrev_b32_e32 v0, 2, v0
	global_store_b32 v0, v3, s[4:5]
	s_endpgm
