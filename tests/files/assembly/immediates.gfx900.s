; 20 instructions, 12 SGPRs, 13 VGPRs
k:
	s_load_dwordx2 s[0:1], s[4:5], 0x0
	v_mov_b32_e32 v0, 0xffffff9c
	v_mov_b32_e32 v1, 0x3e8
	v_mov_b32_e32 v2, 64
	v_mov_b32_e32 v3, 0xffff8000
	v_mov_b32_e32 v4, -1.0
	v_mov_b32_e32 v5, 0x80000000
	v_mov_b32_e32 v6, -2
	v_mov_b32_e32 v7, 1.0
	v_mov_b32_e32 v8, 0x12345678
	s_movk_i32 s7, 0x41
	v_mov_b32_e32 v9, s7
	v_mov_b32_e32 v10, -7
	v_mov_b32_e32 v11, 21
	v_mov_b32_e32 v12, 0
	s_waitcnt lgkmcnt(0)
	global_store_dwordx4 v12, v[0:3], s[0:1]
	global_store_dwordx4 v12, v[4:7], s[0:1] offset:16
	global_store_dwordx4 v12, v[8:11], s[0:1] offset:32
	s_endpgm
