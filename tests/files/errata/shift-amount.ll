; With eight VGPRs the amount would be in the last, which gfx90a's 64-bit shifts misread.
; targets: gfx90a gfx942
; run: shift grid=1
; arg: out u64[3] 1 2 24
; arg: in u64[4] 1 2 3 3
define amdgpu_kernel void @shift(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr <4 x i64>, ptr addrspace(1) %in, i32 %lane
  %to = getelementptr <4 x i64>, ptr addrspace(1) %out, i32 %lane
  %value.at = getelementptr i64, ptr addrspace(1) %from, i32 2
  %amount.at = getelementptr i64, ptr addrspace(1) %from, i32 3
  %result.at = getelementptr i64, ptr addrspace(1) %to, i32 2
  %pair = load volatile <2 x i64>, ptr addrspace(1) %from
  %value = load volatile i64, ptr addrspace(1) %value.at
  %amount = load volatile i32, ptr addrspace(1) %amount.at
  %wide = zext i32 %amount to i64
  %result = shl i64 %value, %wide
  store volatile i64 %result, ptr addrspace(1) %result.at
  store volatile <2 x i64> %pair, ptr addrspace(1) %to
  ret void
}
