; A triple that names the processor, and a function's preferred alignment.
; Made by `triton._C.libtriton.llvm.to_bitcode` of Triton 3.9, which has a build of LLVM 24.
target triple = "amdgpu11.00-amd-amdhsa"

define amdgpu_kernel void @k(ptr nofree %p, i32 %n) prefalign(16) {
  %q = load ptr, ptr %p, align 8, !nofreeobj !{}
  %address = ptrtoaddr ptr %q to i64
  %f = uitofp nnan nneg i64 %address to float
  store float %f, ptr %p, align 4
  store <2 x i32> splat (i32 -3), ptr %q, align 8
  ret void
}
