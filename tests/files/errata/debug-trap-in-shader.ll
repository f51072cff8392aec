; A shader has no trap handler, so a stop for a debugger does nothing: the store after it stays within reach.
; expect: gfx900 gfx1030 gfx1201 has 1 "s_endpgm"
; expect: gfx900 gfx1030 gfx1201 has no "s_trap"
declare void @llvm.debugtrap()
define amdgpu_cs void @main(ptr addrspace(1) %out) {
  call void @llvm.debugtrap()
  store i32 1, ptr addrspace(1) %out
  ret void
}
