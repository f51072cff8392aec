; llc moves scalar arguments into the SGPRs of launch values that a function disclaims. A caller through an address cannot know.
; run: k grid=1
; arg: out u32[1] 42
; arg: u32 41
@target = addrspace(1) externally_initialized global ptr @next

define i32 @next(i32 inreg %x) "amdgpu-no-dispatch-ptr" "amdgpu-no-queue-ptr" {
  %y = add i32 %x, 1
  ret i32 %y
}

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %x) {
  %callee = load ptr, ptr addrspace(1) @target
  %y = call i32 %callee(i32 inreg %x)
  store i32 %y, ptr addrspace(1) %out
  ret void
}
