; 20 instructions, 13 SGPRs, 3 VGPRs
_amdgpu_cs_main:
	s_getpc_b64 s[2:3]
	s_mov_b32 s2, s1
	s_mov_b32 s10, 0
	v_mov_b32_e32 v1, 0
	s_mov_b64 s[0:1], exec
.L0_0:
	v_cmpx_ne_u32_e32 vcc, s10, v0
	s_cbranch_execz .L0_1
	s_and_b32 s9, s10, 1
	v_cmp_eq_u32_e64 s[4:5], s9, 0
	v_add_i32_e32 v2, vcc, s10, v0
	v_add_i32_e32 v2, vcc, v1, v2
	v_cndmask_b32_e64 v1, v2, v1, s[4:5]
	s_add_i32 s10, s10, 1
	s_branch .L0_0
.L0_1:
	s_mov_b64 exec, s[0:1]
	s_load_dwordx4 s[4:7], s[2:3], 0x0
	v_lshlrev_b32_e32 v0, 2, v0
	s_waitcnt lgkmcnt(0)
	buffer_store_dword v1, v0, s[4:7], 0 offen
	s_endpgm
