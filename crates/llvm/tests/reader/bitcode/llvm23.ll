; Byte types, numbers that fill a vector, and the attribute for denormals.
; llvm-as-23 llvm23.ll
target triple = "amdgcn-amd-amdhsa"

@bytes = addrspace(1) global [2 x b8] [b8 1, b8 2]
@wide = addrspace(1) global b128 5
@ones = addrspace(1) global <2 x float> splat (float 1.0)

define amdgpu_kernel void @k(ptr initializes((0, 4), (8, 12)) %p, i128 range(i128 1, 36893488147419103232) %n) #0 {
  %bits = bitcast ptr %p to b64
  store b64 %bits, ptr %p, align 8
  %back = bitcast b64 %bits to ptr
  store b16 7, ptr %back, align 2
  %v = load <2 x float>, ptr %p, align 8
  %twice = fmul <2 x float> %v, splat (float 2.0)
  store <2 x float> %twice, ptr %p, align 8
  ret void
}

attributes #0 = { flatten noipa denormal_fpenv(ieee|preservesign, float: preservesign|dynamic) }
