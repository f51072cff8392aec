; A buffer is loaded straight into LDS. Lanes beyond its end get 0. In `divergent` the lanes have two descriptors.
; expect: gfx900 gfx942 has 2 " lds"
; targets: gfx803 gfx900 gfx908 gfx90a gfx942 gfx950
; run: raw grid=8
; arg: in u32[8] range 1 1
; arg: out u32[8] 1 2 3 4 5 6 0 0
; run: divergent grid=8
; arg: in u32[16] range 1 1
; arg: out u32[8] 1 10 3 12 5 14 7 16

target triple = "amdgcn-amd-amdhsa"

@tile = addrspace(3) global [64 x i32] poison

define internal void @copy(ptr addrspace(1) %in, i64 %bytes, ptr addrspace(1) %out) alwaysinline {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 %bytes, i32 159744)
  %offset = shl i32 %id, 2
  call void @llvm.amdgcn.raw.ptr.buffer.load.lds(ptr addrspace(8) %buffer, ptr addrspace(3) @tile, i32 4, i32 %offset, i32 0, i32 0, i32 0)
  %own = getelementptr i32, ptr addrspace(3) @tile, i32 %id
  %value = load i32, ptr addrspace(3) %own
  %result = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %value, ptr addrspace(1) %result
  ret void
}

define amdgpu_kernel void @raw(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  call void @copy(ptr addrspace(1) %in, i64 24, ptr addrspace(1) %out)
  ret void
}

define amdgpu_kernel void @divergent(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %odd = and i32 %id, 1
  %half = getelementptr [8 x i32], ptr addrspace(1) %in, i32 %odd
  call void @copy(ptr addrspace(1) %half, i64 32, ptr addrspace(1) %out)
  ret void
}
