; 19 instructions, 13 SGPRs, 2 VGPRs
_amdgpu_cs_main:
	s_getpc_b64 s[4:5]
	s_mov_b32 s4, s1
	s_mov_b32 s10, 0
	s_mov_b64 s[0:1], exec
.L0_0:
	s_mul_i32 s9, s10, s10
	v_cmp_lt_u32_e32 vcc, s9, v0
	s_add_i32 s8, s10, 1
	v_mov_b32_e32 v1, s10
	s_and_b64 exec, exec, vcc
	s_cbranch_execz .L0_1
	s_mov_b32 s10, s8
	s_branch .L0_0
.L0_1:
	s_mov_b64 exec, s[0:1]
	s_load_dwordx4 s[4:7], s[4:5], 0x0
	v_mul_lo_u32 v1, v1, s2
	v_lshlrev_b32_e32 v0, 2, v0
	s_waitcnt lgkmcnt(0)
	buffer_store_dword v1, v0, s[4:7], 0 offen
	s_endpgm
