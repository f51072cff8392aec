; A function has the modes of its caller: it is copied for kernels that differ, and follows a change of rounding.
; run: keeps grid=1
; arg: out u32[1] 2
; run: flushes grid=1
; arg: out u32[1] 0
; run: rounds grid=1
; arg: out u32[2] 0x3f800001 0x3f800000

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

define internal void @set_rounding(i32 %mode) noinline {
  call void @llvm.set.rounding(i32 %mode)
  ret void
}

define internal float @above_one() noinline {
  %sum = fadd float 1.0, 0x3E10000000000000
  ret float %sum
}

define amdgpu_kernel void @rounds(ptr addrspace(1) %out) {
  call void @set_rounding(i32 2)
  %up = call float @above_one()
  call void @set_rounding(i32 1)
  %nearest = call float @above_one()
  store float %up, ptr addrspace(1) %out
  %next = getelementptr float, ptr addrspace(1) %out, i32 1
  store float %nearest, ptr addrspace(1) %next
  ret void
}
