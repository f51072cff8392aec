; A function has the modes of its caller: it is copied for kernels that differ.
; run: keeps grid=1
; arg: out u32[1] 2
; run: flushes grid=1
; arg: out u32[1] 0

define internal float @tiny() noinline {
  %sum = fadd float 0x36A0000000000000, 0x36A0000000000000
  ret float %sum
}

define amdgpu_kernel void @keeps(ptr addrspace(1) %out) {
  %sum = call float @tiny()
  store float %sum, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @flushes(ptr addrspace(1) %out) "denormal-fp-math-f32"="preserve-sign" {
  %sum = call float @tiny()
  store float %sum, ptr addrspace(1) %out
  ret void
}
