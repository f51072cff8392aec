; An atomic load or store of 64 bits is one instruction, so that no wave sees half of a value.
; expect: gfx803 gfx900 gfx1010 gfx1030 has 1 "flat_store_dwordx2"
; expect: gfx803 gfx900 gfx1010 gfx1030 has 1 "flat_load_dwordx2"
; expect: gfx1100 gfx1201 has 1 "flat_store_b64"
; expect: gfx1100 gfx1201 has 1 "flat_load_b64"
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %table) {
  %from = load ptr, ptr addrspace(1) %table
  %second = getelementptr ptr, ptr addrspace(1) %table, i32 1
  %to = load ptr, ptr addrspace(1) %second
  %v = load atomic i64, ptr %from syncscope("agent") monotonic, align 8
  store atomic i64 %v, ptr %to syncscope("agent") monotonic, align 8
  ret void
}
