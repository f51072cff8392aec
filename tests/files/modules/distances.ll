; Tables of distances between globals, and an alias of a part of one.
; run: k
; arg: out u32[1] 22
; run: wide
; arg: out u32[2] 22 -8
target triple = "amdgcn-amd-amdhsa"
@value = internal addrspace(4) constant i32 22
@table = internal addrspace(4) constant [1 x i32] [i32 trunc (i64 sub (i64 ptrtoint (ptr addrspace(4) @value to i64), i64 ptrtoint (ptr addrspace(4) @table to i64)) to i32)]

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %d = load volatile i32, ptr addrspace(4) @table
  %p = getelementptr i8, ptr addrspace(4) @table, i32 %d
  %v = load i32, ptr addrspace(4) %p
  store i32 %v, ptr addrspace(1) %out
  ret void
}

@far = internal addrspace(4) constant { i32, i64 } { i32 sub (i32 ptrtoint (ptr addrspace(4) @far to i32), i32 ptrtoint (ptr addrspace(4) @field to i32)), i64 sub (i64 ptrtoaddr (ptr addrspace(4) @value to i64), i64 ptrtoint (ptr addrspace(4) @field to i64)) }
@field = alias i64, getelementptr (i8, ptr addrspace(4) @far, i64 mul (i64 2, i64 4))

define amdgpu_kernel void @wide(ptr addrspace(1) %out) {
  %d = load volatile i64, ptr addrspace(4) @field
  %p = getelementptr i8, ptr addrspace(4) @field, i64 %d
  %v = load i32, ptr addrspace(4) %p
  %back = load i32, ptr addrspace(4) @far
  %r0 = insertelement <2 x i32> poison, i32 %v, i32 0
  %r1 = insertelement <2 x i32> %r0, i32 %back, i32 1
  store <2 x i32> %r1, ptr addrspace(1) %out
  ret void
}
