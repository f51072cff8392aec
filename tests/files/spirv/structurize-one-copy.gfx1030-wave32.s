; 19 instructions, 7 SGPRs, 3 VGPRs
_amdgpu_cs_main:
	s_getpc_b64 s[2:3]
	s_mov_b32 s2, s1
	s_mov_b32 s4, 0
	v_mov_b32_e32 v1, 0
	s_mov_b32 s0, exec_lo
.L0_0:
	v_cmpx_ne_u32_e32 s4, v0
	s_cbranch_execz .L0_1
	s_and_b32 s1, s4, 1
	v_cmp_eq_u32_e64 vcc_lo, s1, 0
	v_add3_u32 v2, s4, v0, v1
	v_cndmask_b32_e32 v1, v2, v1, vcc_lo
	s_add_i32 s4, s4, 1
	s_branch .L0_0
.L0_1:
	s_mov_b32 exec_lo, s0
	s_load_dwordx4 s[0:3], s[2:3], 0x0
	v_lshlrev_b32_e32 v0, 2, v0
	s_waitcnt lgkmcnt(0)
	buffer_store_dword v1, v0, s[0:3], 0 offen
	s_endpgm
