; 20 instructions, 15 SGPRs, 2 VGPRs
_amdgpu_cs_main:
	s_getpc_b64 s[4:5]
	s_sext_i32_i16 s5, s5
	s_mov_b32 s4, s1
	s_mov_b32 s11, 0
	s_mov_b32 s12, exec_lo
.L0_0:
	s_wait_alu depctr_sa_sdst(0)
	s_mul_i32 s10, s11, s11
	v_mov_b32_e32 v1, s11
	s_wait_alu depctr_sa_sdst(0)
	v_cmp_lt_u32_e32 vcc_lo, s10, v0
	s_add_co_i32 s11, s11, 1
	s_and_b32 exec_lo, exec_lo, vcc_lo
	s_cbranch_execnz .L0_0
	s_mov_b32 exec_lo, s12
	s_load_b128 s[4:7], s[4:5], 0x0
	v_mul_lo_u32 v1, v1, s2
	v_lshlrev_b32_e32 v0, 2, v0
	s_wait_kmcnt 0x0
	buffer_store_b32 v1, v0, s[4:7], null offen
	s_endpgm
