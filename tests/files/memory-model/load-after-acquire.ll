; No acquire invalidates the scalar cache, where the load of %old leaves the line. So %value is a vector load, as the flag is.
; expect: gfx803 has 2 "flat_load_dword"
; expect: gfx900 gfx1010 gfx1030 gfx1100 gfx1201 has 2 "global_load_"
; run: k grid=128
; arg: inout u32[2] 5 0 -> 5 47
; arg: inout u32[1] 0 -> 1
; arg: out u32[1] 52
target triple = "amdgcn-amd-amdhsa"
declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.readfirstlane.i32(i32)
; flag is 0 at launch. The first wave produces, the others consume.
define amdgpu_kernel void @k(ptr addrspace(1) %data, ptr addrspace(1) %flag, ptr addrspace(1) %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %id)
  %old = load i32, ptr addrspace(1) %data
  %produces = icmp eq i32 %first, 0
  br i1 %produces, label %produce, label %wait
produce:
  %new = add i32 %old, 42
  %slot = getelementptr i32, ptr addrspace(1) %data, i32 1
  store i32 %new, ptr addrspace(1) %slot
  store atomic i32 1, ptr addrspace(1) %flag syncscope("workgroup") release, align 4
  ret void
wait:
  %seen = load atomic i32, ptr addrspace(1) %flag syncscope("workgroup") acquire, align 4
  %ready = icmp ne i32 %seen, 0
  br i1 %ready, label %consume, label %wait
consume:
  %from = getelementptr i32, ptr addrspace(1) %data, i32 1
  %value = load i32, ptr addrspace(1) %from
  %sum = add i32 %value, %old
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
