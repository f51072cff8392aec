# Labels, expressions, data, macros and the kernel directives, as people write them.
	.amdhsa_code_object_version 5

	.macro copy to, from=v1, count:req
	.set index, 0
	.rept \count
	v_mov_b32 v[\to+index], \from   // one register
	.set index, index + 1
	.endr
.Lcopy\@:
	.if \count == 2
	.exitm
	.endif
	s_nop 7
	.endm

	.text
	.globl first, "second kernel"
	.p2align 8
	.type first,@function
first:	copy 4, s0, 3
	copy 8 count=2
	.irp op, add, sub
	v_\op\()_f32 v0, v1, v2
	.endr
1:	s_cbranch_scc1 1f
	s_cbranch_vccz 1b
1:	/* the same number
	   again */ s_cbranch_execz 1b
	s_branch .Lfar
	; One processor must not branch exactly this far.
	.fill 63, 4, 0xbf800000
.Lfar:	s_getpc_b64 s[0:1]
	s_add_u32 s0, s0, table@rel32@lo+4
	s_addc_u32 s1, s1, table@rel32@hi+12
	s_add_u32 s0, s0, counter@gotpcrel32@lo+4
	s_addc_u32 s1, s1, counter@gotpcrel32@hi+12
	s_add_u32 s0, s0, elsewhere@gotpcrel32@lo+4
	s_mov_b32 s2, .Lend-first
	s_mov_b32 s3, (first-.Lend)>>32
.ifdef missing
	not an instruction
.elseif index == 2
	s_nop index
.else
	.error "the wrong arm"
.endif
	s_endpgm
.Lend:	.size first, .Lend-first

	.pushsection .rodata
	.p2align 6
	.amdhsa_kernel first
		.amdhsa_next_free_vgpr .amdgcn.next_free_vgpr
		.amdhsa_next_free_sgpr .amdgcn.next_free_sgpr
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_user_sgpr_dispatch_ptr 1
		.amdhsa_accum_offset 4
	.end_amdhsa_kernel
	.popsection

	.p2align 8
"second kernel":
	s_endpgm

	.rodata
	.amdhsa_kernel "second kernel"
		.amdhsa_next_free_vgpr max(vgprs, 3)
		.amdhsa_next_free_sgpr alignto(9, 8) + extrasgprs(1, 0, 0)
		.amdhsa_group_segment_fixed_size or(lds, 4)
		.amdhsa_reserve_vcc 0
		.amdhsa_float_denorm_mode_32 2
		.amdhsa_exception_int_div_zero 1
		.amdhsa_accum_offset 4
	.end_amdhsa_kernel
	vgprs = totalnumvgprs(0, lds / 8)
	.equ lds, 256

table:	.byte 1, -1, 'x', 255
	.short 0x1234, -2
	.balign 8, 0xaa
	.long 1 << 31, .Lend - first, counter - .
	.quad 0x123456789abcdef0, first - table
	.float 1.5, -2
	.double 1e-3
	.ascii "a;b\n", "\x41\101\\"
	.asciz "é"
	.uleb128 300
	.sleb128 -65
	.zero 4
	.space 2, 7
	.fill 2, 2, 0x1234
	.p2alignw 3, 0xbeef
	.org table + 96, 9

	.section .data.own,"aw",@progbits
	.weak counter
	.type counter,@object
counter: .quad table + 8, elsewhere
	.size counter, . - counter
	.hidden alias
	.globl alias
	.set alias, counter + 8
	.bss
	.zero 5
	.local room
	.comm room, 16, 3

	.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: first        ; the assembler's comments work here too
    .symbol: first.kd
    .kernarg_segment_size: 0x10
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 8
    .vgpr_count: 12
    .max_flat_workgroup_size: 256
    .args:
      - { .size: 8, .offset: 0, .value_kind: global_buffer, .address_space: global, .is_const: true, .name: !str n }
...
	.end_amdgpu_metadata
