; Fixed-point products and quotients round down, and saturate if asked to. The last two of each row are unsigned.
; run: saturating8 grid=5
; arg: out u8[20]
; | 0xfe 0xf8 0x5e 0x0
; | 0x7f 0x8 0xff 0x8
; | 0xd0 0x80 0x30 0xff
; | 0x7f 0x8 0xff 0x8
; | 0x80 0xf3 0xff 0x1
; arg: in u8[10]
; | 0x3 0xfd 0x7f 0x7f 0x80 0x3
; | 0x80 0x80 0x35 0xde
; run: saturating32 grid=5
; arg: out u32[20]
; | 0xffffffff 0xffff0000 0x2ffff 0x0
; | 0x7fffffff 0x10000 0xffffffff 0x10000
; | 0xfffe8000 0x80000000 0x18000 0xffffffff
; | 0x7fffffff 0x10000 0xffffffff 0x10000
; | 0x80000000 0xfffe70f0 0xffffffff 0x3d1d
; arg: in u32[10]
; | 0x3 0xfffffffd 0x7fffffff 0x7fffffff 0x80000000 0x3
; | 0x80000000 0x80000000 0x35000000 0xde000000
; run: saturating64 grid=5
; arg: out u64[20]
; | 0xffffffffffffffff 0x8000000000000000 0x5 0x1
; | 0x7ffffffffffffffe 0x7fffffffffffffff 0x7ffffffffffffffe 0x8000000000000000
; | 0xfffffffffffffffd 0x8000000000000000 0x3 0xffffffffffffffff
; | 0x7fffffffffffffff 0x7fffffffffffffff 0x8000000000000000 0x8000000000000000
; | 0xf1ec000000000000 0x8000000000000000 0x5bec000000000000 0x1e8efdb195e8efdb
; arg: in u64[10]
; | 0x3 0xfffffffffffffffd 0x7fffffffffffffff 0x7fffffffffffffff 0x8000000000000000 0x3
; | 0x8000000000000000 0x8000000000000000 0x3500000000000000 0xde00000000000000
; run: plain grid=1
; arg: out i32[4] -5 6 4 -2
; arg: i32 3 -3
; arg: i32 -3 -4
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @saturating8(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %x.at = getelementptr [2 x i8], ptr addrspace(1) %in, i32 %lane, i32 0
  %y.at = getelementptr [2 x i8], ptr addrspace(1) %in, i32 %lane, i32 1
  %x = load i8, ptr addrspace(1) %x.at
  %y = load i8, ptr addrspace(1) %y.at
  %r0 = call i8 @llvm.smul.fix.sat.i8(i8 %x, i8 %y, i32 3)
  %r0.at = getelementptr [4 x i8], ptr addrspace(1) %out, i32 %lane, i32 0
  store i8 %r0, ptr addrspace(1) %r0.at
  %r1 = call i8 @llvm.sdiv.fix.sat.i8(i8 %x, i8 %y, i32 3)
  %r1.at = getelementptr [4 x i8], ptr addrspace(1) %out, i32 %lane, i32 1
  store i8 %r1, ptr addrspace(1) %r1.at
  %r2 = call i8 @llvm.umul.fix.sat.i8(i8 %x, i8 %y, i32 3)
  %r2.at = getelementptr [4 x i8], ptr addrspace(1) %out, i32 %lane, i32 2
  store i8 %r2, ptr addrspace(1) %r2.at
  %r3 = call i8 @llvm.udiv.fix.sat.i8(i8 %x, i8 %y, i32 3)
  %r3.at = getelementptr [4 x i8], ptr addrspace(1) %out, i32 %lane, i32 3
  store i8 %r3, ptr addrspace(1) %r3.at
  ret void
}

define amdgpu_kernel void @saturating32(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %x.at = getelementptr [2 x i32], ptr addrspace(1) %in, i32 %lane, i32 0
  %y.at = getelementptr [2 x i32], ptr addrspace(1) %in, i32 %lane, i32 1
  %x = load i32, ptr addrspace(1) %x.at
  %y = load i32, ptr addrspace(1) %y.at
  %r0 = call i32 @llvm.smul.fix.sat.i32(i32 %x, i32 %y, i32 16)
  %r0.at = getelementptr [4 x i32], ptr addrspace(1) %out, i32 %lane, i32 0
  store i32 %r0, ptr addrspace(1) %r0.at
  %r1 = call i32 @llvm.sdiv.fix.sat.i32(i32 %x, i32 %y, i32 16)
  %r1.at = getelementptr [4 x i32], ptr addrspace(1) %out, i32 %lane, i32 1
  store i32 %r1, ptr addrspace(1) %r1.at
  %r2 = call i32 @llvm.umul.fix.sat.i32(i32 %x, i32 %y, i32 16)
  %r2.at = getelementptr [4 x i32], ptr addrspace(1) %out, i32 %lane, i32 2
  store i32 %r2, ptr addrspace(1) %r2.at
  %r3 = call i32 @llvm.udiv.fix.sat.i32(i32 %x, i32 %y, i32 16)
  %r3.at = getelementptr [4 x i32], ptr addrspace(1) %out, i32 %lane, i32 3
  store i32 %r3, ptr addrspace(1) %r3.at
  ret void
}

define amdgpu_kernel void @saturating64(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %x.at = getelementptr [2 x i64], ptr addrspace(1) %in, i32 %lane, i32 0
  %y.at = getelementptr [2 x i64], ptr addrspace(1) %in, i32 %lane, i32 1
  %x = load i64, ptr addrspace(1) %x.at
  %y = load i64, ptr addrspace(1) %y.at
  %r0 = call i64 @llvm.smul.fix.sat.i64(i64 %x, i64 %y, i32 63)
  %r0.at = getelementptr [4 x i64], ptr addrspace(1) %out, i32 %lane, i32 0
  store i64 %r0, ptr addrspace(1) %r0.at
  %r1 = call i64 @llvm.sdiv.fix.sat.i64(i64 %x, i64 %y, i32 63)
  %r1.at = getelementptr [4 x i64], ptr addrspace(1) %out, i32 %lane, i32 1
  store i64 %r1, ptr addrspace(1) %r1.at
  %r2 = call i64 @llvm.umul.fix.sat.i64(i64 %x, i64 %y, i32 63)
  %r2.at = getelementptr [4 x i64], ptr addrspace(1) %out, i32 %lane, i32 2
  store i64 %r2, ptr addrspace(1) %r2.at
  %r3 = call i64 @llvm.udiv.fix.sat.i64(i64 %x, i64 %y, i32 63)
  %r3.at = getelementptr [4 x i64], ptr addrspace(1) %out, i32 %lane, i32 3
  store i64 %r3, ptr addrspace(1) %r3.at
  ret void
}

define amdgpu_kernel void @plain(ptr addrspace(1) %out, <2 x i32> %x, <2 x i32> %y) {
  %signed = call <2 x i32> @llvm.smul.fix.v2i32(<2 x i32> %x, <2 x i32> %y, i32 1)
  %factor = insertelement <2 x i32> %y, i32 -1, i32 1
  %unsigned = call <2 x i32> @llvm.umul.fix.v2i32(<2 x i32> <i32 5, i32 -1>, <2 x i32> %factor, i32 32)
  %both = shufflevector <2 x i32> %signed, <2 x i32> %unsigned, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  store <4 x i32> %both, ptr addrspace(1) %out
  ret void
}
