; The narrow term is the pointer here, so the descriptor's base may be negative. Its sign must not reach the stride.
; expect: gfx600 gfx700 has 1 ", s1, 0xffff"
define amdgpu_cs void @main(i64 inreg %offset, i32 %handle) {
  %address = and i32 %handle, 268435452
  %pointer = inttoptr i32 %address to ptr addrspace(1)
  %at = getelementptr i8, ptr addrspace(1) %pointer, i64 %offset
  store i32 3, ptr addrspace(1) %at
  ret void
}
