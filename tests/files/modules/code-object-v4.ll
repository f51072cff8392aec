; Version 4 has its global offsets first among the hidden arguments, where version 5 has the block counts.
; run: k grid=1,1 offset=70,9
; arg: out u64[2] 70 9
target triple = "amdgcn-amd-amdhsa"
declare ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %offsets = load <2 x i64>, ptr addrspace(4) %hidden, align 8
  store <2 x i64> %offsets, ptr addrspace(1) %out, align 8
  ret void
}
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 400}
