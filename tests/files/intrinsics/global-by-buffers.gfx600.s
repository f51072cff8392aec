; 19 instructions, 15 SGPRs, 5 VGPRs
_amdgpu_cs_main:
	s_movk_i32 s12, 0x7d0
	s_mov_b32 s8, 0
	s_mov_b32 s9, 0
	s_mov_b32 s10, -1
	s_mov_b32 s11, 0x20000
	buffer_load_dwordx2 v[3:4], v[0:1], s[8:11], 0 addr64 offset:64
	buffer_load_dword v0, v[0:1], s[8:11], 0 addr64 offset:72
	s_load_dword s12, s[0:1], s12
	s_waitcnt vmcnt(0)
	v_add_i32_e32 v1, vcc, v3, v4
	v_add_i32_e32 v1, vcc, v1, v0
	s_waitcnt lgkmcnt(0)
	v_mul_lo_u32 v1, v1, s12
	v_and_b32_e32 v0, 0xffff, v2
	v_lshlrev_b32_e32 v0, 5, v0
	s_mov_b32 s8, s2
	s_and_b32 s9, s3, 0xffff
	buffer_store_dword v1, v0, s[8:11], 0 offen offset:16
	s_endpgm
