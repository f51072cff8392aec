; A block that feeds `strict.wwm` runs in all lanes, so the inactive neighbour's value reaches the active lane.
; needs: dpp
; run: k grid=1
; arg: out u32[1] 42
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %wide = call i32 @llvm.amdgcn.set.inactive.i32(i32 1, i32 21)
  %doubled = call i32 asm sideeffect "v_lshlrev_b32 v1, 1, v0", "={v1},{v0}"(i32 %wide)
  %swapped = call i32 asm "v_mov_b32_dpp $0, $1 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf", "=v,v"(i32 %doubled)
  %result = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %swapped)
  store i32 %result, ptr addrspace(1) %out
  ret void
}
