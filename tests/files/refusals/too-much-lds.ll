; refuse: LDS
@tile = internal addrspace(3) global [65537 x i8] poison

define amdgpu_kernel void @k(i32 %index) {
  %at = getelementptr i8, ptr addrspace(3) @tile, i32 %index
  store volatile i8 1, ptr addrspace(3) %at
  ret void
}
