; Waves exchange values through LDS across a barrier. On gfx803 that needs m0.
; golden: gfx803 gfx1030 gfx1201
; expect: gfx803 has 1 "m0"
; expect: gfx1030 has 600 lds_bytes
; run: reverse grid=150
; arg: inout u32[150] range 0 3 -> range 447 -3

@tile = internal addrspace(3) global [150 x i32] poison

define amdgpu_kernel void @reverse(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr inbounds i32, ptr addrspace(1) %data, i32 %lane
  %own = load i32, ptr addrspace(1) %at
  %slot = getelementptr inbounds i32, ptr addrspace(3) @tile, i32 %lane
  store i32 %own, ptr addrspace(3) %slot
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %mirror = sub i32 149, %lane
  %other.slot = getelementptr inbounds i32, ptr addrspace(3) @tile, i32 %mirror
  %other = load i32, ptr addrspace(3) %other.slot
  store i32 %other, ptr addrspace(1) %at
  ret void
}
