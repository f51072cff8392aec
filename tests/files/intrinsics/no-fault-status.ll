; From gfx90a on, CDNA has given the bit of `tfe` another meaning.
; refuse: has no loads with a fault status
; targets: gfx90a gfx942 gfx950

define amdgpu_kernel void @k(ptr addrspace(8) %buffer, ptr addrspace(1) %out) {
  %both = call {i32, i32} @llvm.amdgcn.raw.ptr.buffer.load.sl_i32i32s(ptr addrspace(8) %buffer, i32 0, i32 0, i32 0)
  store {i32, i32} %both, ptr addrspace(1) %out
  ret void
}
