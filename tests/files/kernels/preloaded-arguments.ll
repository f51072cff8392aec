; Leading `inreg` arguments arrive in SGPRs where the target can. `many` has more of them than there are SGPRs for.
; expect: gfx942 has 2 "s_branch"
; expect: gfx908 has no "s_branch"
; run: few grid=1
; arg: out u32[3] 7 0x1234 0x56
; arg: u32 7
; arg: u16 0x1234
; arg: u8 0x56
; run: many grid=1
; arg: out u32[19] range 1 1
; arg: u32 1 2
; arg: u32 3 4 5 6 7 8 9 10
; arg: u32 11 12 13 14 15 16 17 18
; arg: u32 19

target triple = "amdgcn-amd-amdhsa"

@table = addrspace(4) constant [8 x i32] [i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7]

define amdgpu_kernel void @few(ptr addrspace(1) inreg %out, i32 inreg %index, i16 inreg %half, i8 inreg %byte) {
  %entry = getelementptr i32, ptr addrspace(4) @table, i32 %index
  %a = load i32, ptr addrspace(4) %entry
  %b = zext i16 %half to i32
  %c = zext i8 %byte to i32
  %one = insertelement <3 x i32> poison, i32 %a, i32 0
  %two = insertelement <3 x i32> %one, i32 %b, i32 1
  %all = insertelement <3 x i32> %two, i32 %c, i32 2
  store <3 x i32> %all, ptr addrspace(1) %out, align 4
  ret void
}

define amdgpu_kernel void @many(ptr addrspace(1) inreg %out, <2 x i32> inreg %a, <8 x i32> inreg %b, <8 x i32> inreg %c, i32 %d) {
  store <2 x i32> %a, ptr addrspace(1) %out, align 4
  %second = getelementptr i32, ptr addrspace(1) %out, i32 2
  store <8 x i32> %b, ptr addrspace(1) %second, align 4
  %third = getelementptr i32, ptr addrspace(1) %out, i32 10
  store <8 x i32> %c, ptr addrspace(1) %third, align 4
  %last = getelementptr i32, ptr addrspace(1) %out, i32 18
  store i32 %d, ptr addrspace(1) %last
  ret void
}
