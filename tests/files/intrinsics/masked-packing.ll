; Expanding loads and compressing stores touch only as many elements as the mask has ones.
; run: expand grid=1
; arg: out u32[4] 0 7 0 8
; arg: in u32[2] 7 8
; arg: u32 10
; run: compress grid=8
; arg: inout u16[24] 9*24 -> 9 9 9 1 9 9 2 9 9 1 2 9 3 9 9 1 3 9 2 3 9 1 2 3
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @expand(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %bits) {
  %low = trunc i32 %bits to i4
  %mask = bitcast i4 %low to <4 x i1>
  %flat = addrspacecast ptr addrspace(1) %in to ptr
  %v = call <4 x i32> @llvm.masked.expandload.v4i32(ptr align 4 %flat, <4 x i1> %mask, <4 x i32> zeroinitializer)
  store <4 x i32> %v, ptr addrspace(1) %out
  ret void
}

; Newer releases of LLVM allow any address space, and name it.
define amdgpu_kernel void @compress(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %low = trunc i32 %lane to i3
  %mask = bitcast i3 %low to <3 x i1>
  %at = getelementptr [3 x i16], ptr addrspace(1) %out, i32 %lane
  call void @llvm.masked.compressstore.v3i16.p1(<3 x i16> <i16 1, i16 2, i16 3>, ptr addrspace(1) %at, <3 x i1> %mask)
  ret void
}
