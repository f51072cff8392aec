// Code from Wavesmith 0.1. The first wave stores a value and releases a flag. The others acquire the flag, and read
// the value through the scalar cache.
	.amdgcn_target "amdgcn-amd-amdhsa--gfx1030"
	.amdhsa_code_object_version 5
	.text

	.p2align 8
	.globl k
	.protected k
	.type k,@function
k:
	s_load_dwordx4 s[0:3], s[4:5], 0x0
	s_load_dwordx2 s[4:5], s[4:5], 0x10
	v_readfirstlane_b32 s6, v0
	s_waitcnt lgkmcnt(0)
	s_load_dword s7, s[0:1], 0x0
	s_cmp_lg_u32 s6, 0
	s_waitcnt lgkmcnt(0)
	s_cbranch_scc1 .L0_0
	s_add_i32 s4, s7, 42
	v_mov_b32_e32 v0, 0
	v_mov_b32_e32 v1, s4
	global_store_dword v0, v1, s[0:1] offset:4
	s_waitcnt_vscnt null, 0x0
	v_mov_b32_e32 v1, 1
	global_store_dword v0, v1, s[2:3]
	s_endpgm
.L0_0:
	v_mov_b32_e32 v0, 0
	global_load_dword v0, v0, s[2:3] glc
	s_waitcnt vmcnt(0)
	buffer_gl0_inv
	v_readfirstlane_b32 s6, v0
	s_cmp_lg_u32 s6, 0
	s_cbranch_scc0 .L0_0
	s_load_dword s0, s[0:1], 0x4
	s_waitcnt lgkmcnt(0)
	s_add_i32 s1, s0, s7
	v_mov_b32_e32 v1, 0
	v_mov_b32_e32 v0, s1
	global_store_dword v1, v0, s[4:5]
	s_endpgm
	.size k, 156

	.p2alignl 6, 0xbf9f0000
	.fill 48, 4, 0xbf9f0000

	.section .rodata,"a",@progbits
	.p2align 6
	.amdhsa_kernel k
		.amdhsa_group_segment_fixed_size 0
		.amdhsa_private_segment_fixed_size 0
		.amdhsa_kernarg_size 24
		.amdhsa_user_sgpr_count 6
		.amdhsa_user_sgpr_private_segment_buffer 1
		.amdhsa_user_sgpr_dispatch_ptr 0
		.amdhsa_user_sgpr_queue_ptr 0
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_user_sgpr_dispatch_id 0
		.amdhsa_user_sgpr_flat_scratch_init 0
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_wavefront_size32 1
		.amdhsa_system_sgpr_private_segment_wavefront_offset 0
		.amdhsa_system_sgpr_workgroup_id_x 0
		.amdhsa_system_sgpr_workgroup_id_y 0
		.amdhsa_system_sgpr_workgroup_id_z 0
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 0
		.amdhsa_next_free_vgpr 2
		.amdhsa_next_free_sgpr 8
		.amdhsa_reserve_vcc 0
		.amdhsa_reserve_flat_scratch 0
		.amdhsa_float_round_mode_32 0
		.amdhsa_float_round_mode_16_64 0
		.amdhsa_float_denorm_mode_32 3
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
		.amdhsa_workgroup_processor_mode 1
		.amdhsa_memory_ordered 1
		.amdhsa_forward_progress 1
	.end_amdhsa_kernel

	.amdgpu_metadata
---
amdhsa.kernels:
  - .args:
      - .address_space: global
        .name: data
        .offset: 0
        .size: 8
        .value_kind: global_buffer
      - .address_space: global
        .name: flag
        .offset: 8
        .size: 8
        .value_kind: global_buffer
      - .address_space: global
        .name: out
        .offset: 16
        .size: 8
        .value_kind: global_buffer
    .group_segment_fixed_size: 0
    .kernarg_segment_align: 8
    .kernarg_segment_size: 24
    .max_flat_workgroup_size: 1024
    .name: k
    .private_segment_fixed_size: 0
    .sgpr_count: 8
    .sgpr_spill_count: 0
    .symbol: k.kd
    .uses_dynamic_stack: false
    .vgpr_count: 2
    .vgpr_spill_count: 0
    .wavefront_size: 32
    .workgroup_processor_mode: 1
amdhsa.target: amdgcn-amd-amdhsa--gfx1030
amdhsa.version: [1, 2]
...
	.end_amdgpu_metadata
