; Constants, variables with and without a value, and pointers between them, all found relative to the PC.
; golden: gfx1030 gfx1201
; resume: gfx1201
; run: globals grid=2
; arg: out u32[6] 13 40 0 7 41 0

@primes = internal addrspace(4) constant [3 x i32] [i32 5, i32 7, i32 13]
@choices = internal addrspace(4) constant [2 x ptr addrspace(4)] [
  ptr addrspace(4) getelementptr (i32, ptr addrspace(4) @primes, i64 2),
  ptr addrspace(4) getelementptr (i32, ptr addrspace(4) @primes, i64 1)]
@"v0" = protected addrspace(1) externally_initialized global [2 x i32] [i32 40, i32 41]
@zeros = protected addrspace(1) externally_initialized global [2000 x i32] zeroinitializer

define amdgpu_kernel void @globals(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %choice.at = getelementptr ptr addrspace(4), ptr addrspace(4) @choices, i32 %lane
  %choice = load ptr addrspace(4), ptr addrspace(4) %choice.at
  %prime = load i32, ptr addrspace(4) %choice
  %variable.at = getelementptr i32, ptr addrspace(1) @"v0", i32 %lane
  %variable = load i32, ptr addrspace(1) %variable.at
  %zero = load i32, ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @zeros, i64 1999)
  %first = insertelement <3 x i32> poison, i32 %prime, i32 0
  %second = insertelement <3 x i32> %first, i32 %variable, i32 1
  %all = insertelement <3 x i32> %second, i32 %zero, i32 2
  %at = getelementptr [3 x i32], ptr addrspace(1) %out, i32 %lane
  store <3 x i32> %all, ptr addrspace(1) %at, align 4
  ret void
}
