; 31 instructions, 20 SGPRs, 3 VGPRs, 4 bytes of LDS
joins:
	s_load_dwordx4 s[8:11], s[4:5], 0x0
	s_waitcnt lgkmcnt(0)
	s_cmp_lg_u32 s10, 0
	s_movk_i32 s15, 0x190
	s_cbranch_scc0 .L0_0
	v_mov_b32_e32 v1, 0
	v_mov_b32_e32 v2, 1
	ds_write_b32 v1, v2
	s_movk_i32 s15, 0x12c
.L0_0:
	v_cmp_gt_u32_e32 vcc, 2, v0
	v_mov_b32_e32 v1, 20
	s_and_saveexec_b64 s[0:1], vcc
	v_mov_b32_e32 v1, 0
	v_mov_b32_e32 v2, 2
	ds_write_b32 v1, v2
	v_mov_b32_e32 v1, 10
	s_mov_b64 exec, s[0:1]
	s_mov_b32 s13, 0
	s_mov_b64 s[0:1], exec
.L0_1:
	s_add_i32 s12, s13, 1
	v_mov_b32_e32 v2, s13
	v_cmpx_ne_u32_e32 vcc, s13, v0
	s_cbranch_execz .L0_2
	s_mov_b32 s13, s12
	s_branch .L0_1
.L0_2:
	s_mov_b64 exec, s[0:1]
	v_add3_u32 v1, s15, v1, v2
	v_lshlrev_b32_e32 v0, 2, v0
	s_nop 0
	global_store_dword v0, v1, s[8:9]
	s_endpgm
