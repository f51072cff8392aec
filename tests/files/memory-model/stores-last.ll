; A barrier passes on no store if all stores come last, so the load stays scalar.
; expect: gfx803 gfx900 gfx1010 gfx1030 gfx1100 gfx1201 has no "flat_load_"
; expect: gfx803 gfx900 gfx1010 gfx1030 gfx1100 gfx1201 has no "global_load_"
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %data, ptr addrspace(1) %out) {
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %value = load i32, ptr addrspace(1) %data
  store i32 %value, ptr addrspace(1) %out
  ret void
}
