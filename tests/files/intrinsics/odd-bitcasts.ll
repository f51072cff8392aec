; The elements of a vector follow one another with no gap, whatever their width.
; run: k grid=1
; arg: inout u64[4] 0xfedcba9876543210 0x123456789abcdef 0xffffffffffffffff 0x8000000000000001
; | -> 0x8000000000000000 0x123456789abcdf0 0xfb72ea61d950c847 0x7
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %p) {
  %whole = load i256, ptr addrspace(1) %p, align 8
  %cut = trunc i256 %whole to i195
  %three = bitcast i195 %cut to <3 x i65>
  %raised = add <3 x i65> %three, <i65 1, i65 1, i65 1>
  %reversed = shufflevector <3 x i65> %raised, <3 x i65> poison, <3 x i32> <i32 2, i32 1, i32 0>
  %five = bitcast <3 x i65> %reversed to <5 x i39>
  %joined = bitcast <5 x i39> %five to i195
  %result = zext i195 %joined to i256
  store i256 %result, ptr addrspace(1) %p, align 8
  ret void
}
