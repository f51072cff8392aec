; A load in a block gets its wait, whether the reader is inside or outside.
; golden: gfx900 gfx1100
; run: k grid=2
; arg: inout u32[2] 7 8 -> 45 51
target triple = "amdgcn-amd-amdhsa"
@shared = addrspace(3) global [2 x i32] poison
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %flat = addrspacecast ptr addrspace(1) %at to ptr
  %loaded = call i32 asm sideeffect "flat_load_dword $0, $1", "=v,v"(ptr %flat)
  %tripled = mul i32 %loaded, 3
  %cell = getelementptr i32, ptr addrspace(3) @shared, i32 %id
  store i32 %tripled, ptr addrspace(3) %cell
  ; Before gfx9 this needs a limit in m0 as well.
  %doubled = call i32 asm "ds_read_b32 $0, $1\0Av_lshlrev_b32 $0, 1, $0", "=v,v,~{memory}"(ptr addrspace(3) %cell)
  call void asm sideeffect "ds_write_b32 $0, $1", "v,v,~{memory}"(ptr addrspace(3) %cell, i32 %doubled)
  %again = load i32, ptr addrspace(3) %cell
  %result = add i32 %again, 3
  store i32 %result, ptr addrspace(1) %at
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()
