; Each entry point is refused for something of its own.
; llvm-as-22 refused.ll
@jumps = internal addrspace(1) constant ptr blockaddress(@indirect, %next)

define amdgpu_kernel void @fine() {
  ret void
}

define amdgpu_kernel void @quadruple(ptr %p) {
  %a = load fp128, ptr %p
  ret void
}

define amdgpu_kernel void @indirect(ptr %p) {
  indirectbr ptr %p, [ label %next ]
next:
  ret void
}

define amdgpu_kernel void @table(ptr %p) {
  store ptr addrspace(1) @jumps, ptr %p
  ret void
}

define amdgpu_kernel void @attribute() naked {
  unreachable
}

define amdgpu_kernel void @attachment(ptr %p) {
  store i8 0, ptr %p, !novel !{}
  ret void
}

define amdgpu_kernel void @bundle() {
  call void @llvm.donothing() [ "novel"() ]
  ret void
}

define amdgpu_cs_chain void @chain() {
  ret void
}
