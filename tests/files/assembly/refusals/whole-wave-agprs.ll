; refuse: AGPRs with all lanes on
; targets: gfx908 gfx942
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %x = call i32 asm "v_accvgpr_write_b32 $0, 1", "=a"()
  %y = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %x)
  store i32 %y, ptr addrspace(1) %out
  ret void
}
