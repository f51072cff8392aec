; On Tonga and Iceland even the smallest kernel asks for 96 SGPRs, and the emulator starts no other.
; expect: gfx802 gfx805 has 96 sgprs
; expect: gfx803 has at most 16 sgprs
; run: main grid=1
; arg: out u32[1] 7
; targets: gfx802 gfx805
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @main(ptr addrspace(1) %out) {
  store i32 7, ptr addrspace(1) %out
  ret void
}
