; 19 instructions, 14 SGPRs, 9 VGPRs
swizzles:
	s_load_dwordx4 s[4:7], s[0:1], 0x0
	s_nop 0
	s_load_dword s0, s[0:1], 0x10
	v_lshlrev_b32_e32 v8, 4, v0
	s_waitcnt lgkmcnt(0)
	global_load_dwordx4 v[4:7], v8, s[4:5]
	global_load_dwordx4 v[0:3], v8, s[6:7]
	s_waitcnt vmcnt(0)
	v_pk_mul_f32 v[4:5], v[4:5], s[0:1] op_sel_hi:[1,0]
	v_pk_mul_f32 v[6:7], v[6:7], s[0:1] op_sel_hi:[1,0]
	v_pk_add_f32 v[0:1], v[4:5], v[0:1] op_sel:[0,1] op_sel_hi:[1,0] neg_lo:[0,1] neg_hi:[0,1]
	v_pk_add_f32 v[2:3], v[6:7], v[2:3] op_sel:[0,1] neg_lo:[0,1] neg_hi:[0,1]
	v_pk_mul_f32 v[0:1], v[0:1], 2.0 op_sel_hi:[1,0]
	v_pk_mul_f32 v[2:3], v[2:3], 2.0 op_sel_hi:[1,0]
	s_mov_b32 s0, 0x40200000
	v_pk_add_f32 v[0:1], v[0:1], s[0:1] op_sel_hi:[1,0]
	v_pk_add_f32 v[2:3], v[2:3], s[0:1] op_sel_hi:[1,0]
	global_store_dwordx4 v8, v[0:3], s[4:5]
	s_endpgm

; 20 instructions, 18 SGPRs, 10 VGPRs
chains:
	s_load_dwordx4 s[4:7], s[0:1], 0x0
	s_load_dword s11, s[0:1], 0x10
	s_mov_b32 s9, 0
	v_mov_b64_e32 v[2:3], 0
	v_mov_b64_e32 v[4:5], 0
.L1_0:
	v_add_u32_e32 v1, s9, v0
	s_waitcnt lgkmcnt(0)
	v_mad_i64_i32 v[6:7], vcc, v1, 16, s[6:7]
	global_load_dwordx4 v[6:9], v[6:7], off
	s_waitcnt vmcnt(0)
	v_pk_fma_f32 v[2:3], v[6:7], v[6:7], v[2:3] op_sel_hi:[0,1,1]
	v_pk_fma_f32 v[2:3], v[6:7], v[8:9], v[2:3] op_sel:[1,0,0]
	v_pk_fma_f32 v[4:5], v[8:9], v[6:7], v[4:5] op_sel_hi:[0,1,1]
	v_pk_fma_f32 v[4:5], v[8:9], v[8:9], v[4:5] op_sel:[1,0,0]
	s_add_i32 s9, s9, 1
	s_cmp_lt_u32 s9, s11
	s_cbranch_scc1 .L1_0
	v_mov_b32_e32 v0, 0
	global_store_dwordx4 v0, v[2:5], s[4:5]
	s_endpgm
