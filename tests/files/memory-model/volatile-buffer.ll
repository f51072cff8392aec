; Each volatile store is waited for, so that the flag is not seen before the data.
; expect: gfx803 gfx900 has 2 "s_waitcnt vmcnt(0)"
; expect: gfx1010 gfx1030 gfx1100 has 2 "s_waitcnt_vscnt null, 0x0"
; expect: gfx1201 has 2 "s_wait_storecnt 0x0"
target triple = "amdgcn-amd-amdhsa"
declare void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32, ptr addrspace(8), i32, i32, i32)
define amdgpu_kernel void @k(ptr addrspace(8) %buffer) {
  call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 42, ptr addrspace(8) %buffer, i32 0, i32 0, i32 -2147483648)
  call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 1, ptr addrspace(8) %buffer, i32 1024, i32 0, i32 -2147483648)
  ret void
}
