; 25 instructions, 14 SGPRs, 4 VGPRs
_amdgpu_cs_main:
	s_getpc_b64 s[2:3]
	s_mov_b32 s2, s1
	v_and_b32_e32 v3, 1, v0
	v_lshlrev_b32_e32 v3, 4, v3
	v_add_co_u32 v3, vcc_lo, s2, v3
	v_add_co_ci_u32_e64 v2, vcc_lo, s3, 0, vcc_lo
	v_add_co_u32 v1, vcc_lo, v3, 16
	v_add_co_ci_u32_e32 v2, vcc_lo, 0, v2, vcc_lo
	v_lshlrev_b32_e32 v3, 2, v0
	s_mov_b32 s11, exec_lo
	s_cbranch_execz .L0_1
.L0_0:
	v_readfirstlane_b32 s8, v1
	v_readfirstlane_b32 s9, v2
	s_load_dwordx4 s[4:7], s[8:9], 0x0
	v_cmp_eq_u64_e64 s10, s[8:9], v[1:2]
	s_and_saveexec_b32 s9, s10
	s_waitcnt lgkmcnt(0)
	buffer_load_dword v0, v3, s[4:7], 0 offen
	s_xor_b32 exec_lo, exec_lo, s9
	s_cbranch_execnz .L0_0
.L0_1:
	s_mov_b32 exec_lo, s11
	s_load_dwordx4 s[4:7], s[2:3], 0x0
	s_waitcnt vmcnt(0) lgkmcnt(0)
	buffer_store_dword v0, v3, s[4:7], 0 offen
	s_endpgm
