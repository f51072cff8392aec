; 17 instructions, 10 SGPRs, 3 VGPRs
k:
	s_load_dwordx2 s[0:1], s[6:7], 0x0
	s_waitcnt lgkmcnt(0)
	v_mov_b32_e32 v0, s0
	v_mov_b32_e32 v1, s1
	flat_load_dword v1, v[0:1] glc
	s_waitcnt vmcnt(0) lgkmcnt(0)
	v_readfirstlane_b32 s9, v1
	s_cmp_lg_u32 s9, 0
	s_cbranch_scc1 .L0_0
	s_mov_b64 s[0:1], s[4:5]
	s_trap 2
	s_endpgm
.L0_0:
	v_mov_b32_e32 v0, s0
	v_mov_b32_e32 v1, s1
	v_mov_b32_e32 v2, 1
	flat_store_dword v[0:1], v2
	s_endpgm
