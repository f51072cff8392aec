; `^VA` gets a VGPR, and an undefined input of a block without instructions needs no register.
; targets: gfx908 gfx942
; run: k grid=1
; arg: out u32[1] 7
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  call void asm sideeffect "; $0", "{a[200:201]}"(i64 poison)
  %x = call i32 asm "v_mov_b32 $0, $1", "=^VA,^VA"(i32 7)
  store i32 %x, ptr addrspace(1) %out
  ret void
}
