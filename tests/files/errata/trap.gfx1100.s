; 19 instructions, 17 SGPRs, 2 VGPRs
k:
	s_load_b64 s[0:1], s[0:1], 0x0
	v_mov_b32_e32 v0, 0
	s_waitcnt lgkmcnt(0)
	global_load_b32 v0, v0, s[0:1] glc dlc
	s_waitcnt vmcnt(0)
	v_readfirstlane_b32 s16, v0
	s_cmp_lg_u32 s16, 0
	s_cbranch_scc1 .L0_1
	s_trap 2
	s_sendmsg_rtn_b32 s0, 0x80
	s_waitcnt lgkmcnt(0)
	s_and_b32 s0, s0, 0x3ff
	s_or_b32 m0, s0, 0x400
	s_sendmsg sendmsg(MSG_INTERRUPT)
.L0_0:
	s_sethalt 5
	s_branch .L0_0
.L0_1:
	v_dual_mov_b32 v1, 0 :: v_dual_mov_b32 v0, 1
	global_store_b32 v1, v0, s[0:1]
	s_endpgm
