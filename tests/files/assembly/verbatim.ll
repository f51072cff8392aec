; What later passes would drop, shorten, fuse or pair stays as it is written. Hints that count instructions are made anew.
; golden: gfx1100
; expect: gfx1100 has 2 "s_cmp_lg_u32"
; expect: gfx1100 has 1 "s_waitcnt vmcnt(3)"
; expect: gfx1100 has 1 "v_mov_b32_e64"
; expect: gfx1100 has 1 "v_dual"
; expect: gfx1100 has no "s_clause"
; resume: gfx1100
; targets: gfx1100
; run: k
; arg: inout u32[1] 5 -> 7
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %sum = call i32 asm sideeffect "
      s_mov_b32 s8, 0x1234
      s_cmp_lg_u32 s8, 0
      s_cmp_lg_u32 s8, 0
      s_waitcnt vmcnt(3)
      v_mov_b32_e64 v4, 0
      v_mov_b32 v5, 1
      v_mov_b32 v6, 2
      s_clause 0x1
      global_load_b32 v5, v4, $1
      v_dual_mov_b32 v4, v6 :: v_dual_mov_b32 v7, v5
      v_add_nc_u32 $0, v4, v7", "=v,s,~{s8},~{v[4:7]}"(ptr addrspace(1) %out)
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
