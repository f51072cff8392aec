; Instructions as people write them, and as no printer does. `lanes` is the wave size, and `graphics` is 0 on CDNA.
	.set gfx, .amdgcn.gfx_generation_number
	.set four, 4
	.amdhsa_code_object_version 5

; The encoding follows from the operands.
	v_add_f32 v0, v1, v2
	v_add_f32 v0, v1, s2
	V_ADD_F32 v0 v1 v2
	v_add_f32 v0, -v1, |v2| mul:2
	v_add_f32 v0, neg(abs(v1)), -abs(v2) clamp div:2
	v_fma_f32_e64 v0, v1, v2, v3
	v_cndmask_b32 v0, v1, v2
	v_cmp_eq_u32 v0, v1
	v_nop
	v_nop_e64
.if lanes == 64
	v_cmp_lt_f32 vcc, v0, v1
	v_cmp_lt_f32 s[2:3], v0, v1
	v_cndmask_b32 v0, v1, v2, [vcc_lo,vcc_hi]
.else
	v_cmp_lt_f32 vcc_lo, v0, v1
	v_cndmask_b32 v0, v1, v2, s3
.endif

; Numbers
	v_mov_b32 v0, 1.0
	v_mov_b32 v0, 0x3f800000
	v_mov_b32 v0, -1.5e3
	v_mov_b32 v0, .25
	v_mov_b32 v0, 0.15915494
	v_mov_b32 v0, lit(1)
	v_mov_b32 v0, lit(2.0)
	v_mov_b32 v0, 0xffffffff
	v_mov_b32 v0, -17
	v_mov_b32 v0, 0b101 + 017 + 'a'
	v_mov_b32 v0, 1 + 2 & 3 << four
	v_mov_b32 v0, (four > 3) + !four - ~2 + 7 % four
	v_add_f32 v0, neg(1.0), v1
	v_add_f32 v0, -|3.0|, v1
	v_add_f32 v0, v1, neg(1.0)
	v_cvt_f32_f16 v0, 1.5
	v_cvt_f32_f16 v0, 1
	v_cvt_f32_f64 v0, 1.5
	v_cvt_f32_f64 v0, 0x3ff00000
	v_cvt_f32_f64 v0, -100
	s_mov_b64 s[0:1], -100
	s_mov_b64 s[0:1], 0xffffffff
	s_mov_b64 s[0:1], 1.0
	s_ashr_i64 s[0:1], 0xffffffff, 1
	s_movk_i32 s0, -1

; Registers
	s_mov_b64 [s0,s1], s[four:four+1]
	s_mov_b64 exec, vcc
	v_mov_b32 v[four*2], s[3]
	s_mov_b32 ttmp3, scc

; Immediates
	s_getreg_b32 s0, hwreg(HW_REG_MODE)
	s_getreg_b32 s0, hwreg(HW_REG_STATUS, 3, 2)
	s_setreg_b32 hwreg(5, 0, four), s1
	s_setreg_imm32_b32 0x1234, 3
	s_sendmsg sendmsg(MSG_INTERRUPT)
	s_waitcnt 0
	s_waitcnt vmcnt(1) & lgkmcnt(four)
	s_waitcnt vmcnt_sat(99), expcnt(0)
	s_branch -1
	ds_swizzle_b32 v0, v1 offset:swizzle(QUAD_PERM, 3, 2, 1, 0)
	ds_swizzle_b32 v0, v1 offset:swizzle(BITMASK_PERM, "01pip")
	ds_swizzle_b32 v0, v1 offset:swizzle(BROADCAST, 8, 3)
	ds_swizzle_b32 v0, v1 offset:swizzle(SWAP, 16)
	ds_swizzle_b32 v0, v1 offset:swizzle(REVERSE, 4)

; Older names, and modifiers in their own order
	s_load_dwordx2 s[0:1], s[2:3]
	s_load_dword s0, s[2:3], four * 4
	s_andn2_b64 s[0:1], s[2:3], exec
	ds_read2_b32 v[0:1], v2 offset0:1 offset1:2
	ds_write_b32 v0, v1 offset:four
	v_ffbh_u32 v0, v1
	v_max_f32 v0, v1, v2
	tbuffer_load_format_x v0, off, s[0:3], s4
	tbuffer_load_format_x v0, off, s[0:3], s4 format:22

.if gfx < 8
	v_add_i32 v0, vcc, v1, v2
	v_lshl_b32 v0, s1, v2
	v_ldexp_f32 v0, v1, v2
	v_ldexp_f32 v0, v1, 3
	v_readlane_b32 s0, v1, m0
	v_writelane_b32 v0, 0x1234, 5
	v_cvt_f32_f64 v0, 0.15915494309189532
	s_load_dword s0, s[2:3], 0xff
	s_mov_b32 s103, s102
	buffer_load_dword v0, v[2:3], s[0:3], 0 addr64 offset:8 glc
.else
	v_add_f16 v0, 1.5, v1
	v_add_f16 v0, -100, v1
	v_add_f16 v0, 0xffff, v1
	v_mov_b32 v0, v1 row_shr:1
	v_mov_b32 v0, v1 quad_perm:[1,0,3,2] row_mask:3 bound_ctrl:0
	v_add_f32 v0, -v1, |v2| row_mirror bank_mask:0x5
.endif
.if gfx == 7
	s_load_dword s0, s[2:3], 0x100
	s_buffer_load_dword s0, s[4:7], 0x1fffffff
	s_mov_b64 flat_scratch, s[0:1]
.endif
.if gfx == 8 || gfx == 9
	v_mov_b32 v0, v1 row_bcast:15 row_mask:0xa
	v_add_u16 v0, -100, v1
	v_add_u16 v0, 0xffff, v1
	s_set_gpr_idx_on s0, gpr_idx(SRC0, DST)
.endif
.if gfx < 10
	tbuffer_load_format_x v0, off, s[0:3], dfmt:3, nfmt:2, 0
	tbuffer_load_format_x v0, off, s[0:3], 0 format:[BUF_NUM_FORMAT_FLOAT]
.if graphics
	image_sample v[0:3], v[4:6], s[0:7], s[8:11] dmask:0xf da
.endif
.else
	v_mov_b32 v0, v1 dpp8:[7,6,5,4,3,2,1,0] fi:1
	v_add_f32 v0, v1, 1.5
	v_fmaak_f32 v0, v1, v2, 1.0
	v_pk_add_f16 v0, 1.5, v1 op_sel_hi:[1]
	v_pk_add_u16 v0, 1.0, v1 neg_lo:[0,1]
	v_pk_fmac_f16 v0, 0x3c003c00, v1
	v_pk_fmac_f16 v0, 1.0, v1
	v_permlane16_b32 v0, v1, s2, s3 op_sel:[1,0]
	s_waitcnt_depctr depctr_va_vdst(0) & depctr_sa_sdst(0)
	image_sample v[0:3], [v4, v9], s[0:7], s[8:11] dmask:0xf dim:2D
.endif
.if gfx < 11
.if gfx >= 8
	v_mov_b32 v0, v1 src0_sel:BYTE_1
	v_and_b32 v0, sext(v1), v2 dst_sel:WORD_1 dst_unused:UNUSED_PAD
	v_add_f32_sdwa v0, v1, v2
.endif
.if graphics
	s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 1)
	exp mrt0 v0, v0, v1, v1 done compr vm
	v_interp_mov_f32 v0, p10, attr3.y
.endif
	buffer_load_dword v0, s[0:3], 0 offen lds
.else
	v_add_u32 v0, v1, v2
	global_load_dwordx4 v[0:3], v4, s[0:1] offset:-16
	s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_1) | instid1(SALU_CYCLE_2)
	s_sendmsg_rtn_b32 s0, sendmsg(MSG_RTN_GET_REALTIME)
.if lanes == 32
	v_dual_mov_b32 v0, 1.5 :: v_dual_fmaak_f32 v1, v2, v3, 1.5
.endif
.endif
.if gfx < 12
.if graphics
	buffer_load_dword v0, v1, s[0:3], 0 offen offset:8 slc glc
	ds_add_u32 v0, v1 gds
.if gfx >= 7
	flat_atomic_add v0, v[2:3], v1 glc
.endif
.endif
.else
	s_cmp_ge_f16 s4, 0x3800
	s_cmp_ge_f16 s4, 0.5
	s_ceil_f16 s0, -100
	s_add_f16 s0, s4, 0x3800
	global_load_b32 v0, v[2:3], off th:TH_LOAD_RT scope:SCOPE_CU
	global_atomic_add_u32 v0, v[2:3], v1, off th:TH_ATOMIC_RETURN scope:SCOPE_DEV
	global_store_b32 v[2:3], v1, off th:TH_STORE_BYPASS scope:SCOPE_SYS
.endif
