; Assembly without an instruction hides a value, or keeps accesses in order. A tied operand passes through.
; expect: gfx900 gfx1100 has 2 "global_store"
; expect: gfx900 gfx1100 has 1 "v_add"
; run: k
; arg: out u32[1] 7
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %three = call i32 asm sideeffect "", "=v,0"(i32 3)
  %four = call i32 asm "; only a comment", "=s,0"(i32 4)
  store i32 %three, ptr addrspace(1) %out
  call void asm sideeffect "", "~{memory}"()
  %sum = add i32 %three, %four
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
