; With `dlc` the store could hang.
; targets: gfx1010 gfx1030
; expect: gfx1030 has no "dlc"
; run: k grid=1
; arg: out u32[1] 5
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  call void asm sideeffect "global_store_dword $0, $1, off glc slc dlc", "v,v,~{memory}"(ptr addrspace(1) %out, i32 5)
  ret void
}
