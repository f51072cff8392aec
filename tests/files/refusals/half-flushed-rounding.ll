; The correction of a directed quotient would flush its denormal operand, which this mode keeps.
; refuse: directed rounding of this operation is not supported
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out, float %a, float %b) "denormal-fp-math-f32"="preserve-sign,ieee" {
  call void @llvm.set.rounding(i32 3)
  %quotient = fdiv float %a, %b
  store float %quotient, ptr addrspace(1) %out
  ret void
}
