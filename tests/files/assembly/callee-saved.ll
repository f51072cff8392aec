; A function puts back the preserved registers that its assembly changes, and s40, which LLVM preserved until version 20.
; options: max-vgprs=48 max-sgprs=56
; run: k grid=1
; arg: out u32[1] 42
target triple = "amdgcn-amd-amdhsa"
define void @overwrite() noinline {
  call void asm sideeffect "v_mov_b32 v40, 0\0As_mov_b32 s40, 0", "~{v40},~{s40}"()
  ret void
}
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  call void asm sideeffect "v_mov_b32 v40, 6\0As_mov_b32 s40, 7", "~{v40},~{s40}"()
  call void @overwrite()
  %product = call i32 asm sideeffect "v_mul_u32_u24 $0, s40, v40", "=v,~{v40},~{s40}"()
  store i32 %product, ptr addrspace(1) %out
  ret void
}
