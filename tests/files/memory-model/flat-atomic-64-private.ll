; The dwords of private memory are not consecutive, yet a whole atomic access through a flat address reaches both.
; run: k grid=2
; arg: inout u64[2] 0x100000002 0x300000004 -> 0x200000003 0x400000005
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %data) {
  %slot = alloca i64, addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %mine = getelementptr i64, ptr addrspace(1) %data, i32 %id
  %start = load i64, ptr addrspace(1) %mine
  store volatile i64 %start, ptr addrspace(5) %slot
  %private = addrspacecast ptr addrspace(5) %slot to ptr
  %global = addrspacecast ptr addrspace(1) %mine to ptr
  %is_first = icmp eq i32 %id, 0
  %either = select i1 %is_first, ptr %private, ptr %global
  %old = load atomic i64, ptr %either monotonic, align 8
  %new = add i64 %old, 4294967297
  store atomic i64 %new, ptr %either monotonic, align 8
  %end = load volatile i64, ptr %either
  store i64 %end, ptr addrspace(1) %mine
  ret void
}
