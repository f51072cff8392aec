; A function that LLVM would really call puts back the callee-saved registers that it clobbers.
; expect: gfx1100 has 1 "v_mov_b32_e32 v40, v"
; expect: gfx1100 has 1 "s_mov_b32 s40, s"
target triple = "amdgcn-amd-amdhsa"
define void @overwrite() #0 {
  call void asm sideeffect "v_mov_b32 v40, 0\0As_mov_b32 s40, 0", "~{v40},~{s40}"()
  ret void
}
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  call void asm sideeffect "v_mov_b32 v40, 6\0As_mov_b32 s40, 7", "~{v40}
    ,~{s40}"()
  call void @overwrite()
  %product = call i32 asm sideeffect "v_mul_u32_u24 $0, s40, v40", "=v,~{v40},~{s40}"()
  store i32 %product, ptr addrspace(1) %out
  ret void
}
attributes #0 = { noinline }
