; 11 instructions, 16 SGPRs, 9 VGPRs
_amdgpu_cs_main:
	v_cmp_eq_u32_e32 vcc_lo, 0, v6
	s_and_saveexec_b32 s13, vcc_lo
	s_cbranch_execz .L0_0
	global_store_dword v[7:8], v0, off
	s_waitcnt_vscnt null, 0x0
.L0_0:
	s_mov_b32 exec_lo, s13
	s_nop 0
	image_sample_d v[0:3], [v5, v4, v3, v2, v1, v0], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_2D
	s_waitcnt vmcnt(0)
	global_store_dwordx4 v[7:8], v[0:3], off
	s_endpgm
