; Only gfx950 has 160 KiB of LDS.
; targets: gfx950
; run: far grid=64
; arg: out u32[64] range 63 -1

target triple = "amdgcn-amd-amdhsa"

@all = addrspace(3) global [40960 x i32] poison

define amdgpu_kernel void @far(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %end = getelementptr i32, ptr addrspace(3) @all, i32 40896
  %to = getelementptr i32, ptr addrspace(3) %end, i32 %id
  store i32 %id, ptr addrspace(3) %to
  fence syncscope("workgroup") acq_rel
  %other = xor i32 %id, 63
  %from = getelementptr i32, ptr addrspace(3) %end, i32 %other
  %value = load i32, ptr addrspace(3) %from
  %result = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %value, ptr addrspace(1) %result
  ret void
}
