; A mode that flushes only inputs still gives denormal results, of products and of quotients.
; run: k
; arg: out f32[1] 5.877471754111438e-39
; arg: f32 1.1754943508222875e-38
; arg: f32 0.5
; run: k
; arg: out f32[1] 0
; arg: f32 5.877471754111438e-39
; arg: f32 4
; run: quotients
; arg: out f32[3] 5.877471754111438e-39 0.33333334 0
; arg: f32 1.1754943508222875e-38
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out, float %a, float %b) "denormal-fp-math-f32"="ieee,preserve-sign" {
  %r = fmul float %a, %b
  store float %r, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @quotients(ptr addrspace(1) %out, float %least) "denormal-fp-math-f32"="ieee,preserve-sign" {
  %thrice = fmul float %least, 3.0
  %large = fdiv float 0x3820000000000000, %least
  %tiny = fdiv float %least, %large
  %third = fdiv float %least, %thrice
  %zero = fmul float %tiny, 1.0
  %r0 = insertelement <3 x float> poison, float %tiny, i32 0
  %r1 = insertelement <3 x float> %r0, float %third, i32 1
  %r2 = insertelement <3 x float> %r1, float %zero, i32 2
  store <3 x float> %r2, ptr addrspace(1) %out, align 4
  ret void
}
