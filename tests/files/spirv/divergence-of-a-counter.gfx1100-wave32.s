; 17 instructions, 27 SGPRs, 2 VGPRs
_amdgpu_cs_main:
	s_getpc_b64 s[4:5]
	s_mov_b32 s4, s1
	s_mov_b32 s23, 0
	s_mov_b32 s24, exec_lo
.L0_0:
	s_mul_i32 s22, s23, s23
	v_mov_b32_e32 v1, s23
	v_cmp_lt_u32_e32 vcc_lo, s22, v0
	s_add_i32 s23, s23, 1
	s_and_b32 exec_lo, exec_lo, vcc_lo
	s_cbranch_execnz .L0_0
	s_mov_b32 exec_lo, s24
	s_load_b128 s[16:19], s[4:5], 0x0
	v_mul_lo_u32 v1, v1, s2
	v_lshlrev_b32_e32 v0, 2, v0
	s_waitcnt lgkmcnt(0)
	buffer_store_b32 v1, v0, s[16:19], 0 offen
	s_endpgm
