; One wave stores and meets the others at a barrier of its own. No store comes before their load, but it must see that one.
; expect: gfx803 has 1 "flat_load_dword"
; expect: gfx900 gfx1010 gfx1030 gfx1100 gfx1201 has 1 "global_load_"
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %data, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %id)
  %produces = icmp eq i32 %first, 0
  br i1 %produces, label %produce, label %consume
produce:
  store i32 42, ptr addrspace(1) %data
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  ret void
consume:
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %value = load i32, ptr addrspace(1) %data
  store i32 %value, ptr addrspace(1) %out
  ret void
}
