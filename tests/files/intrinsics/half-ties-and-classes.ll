; What goes wrong if halves are simply computed as singles. 257 * 9 and 257 * 11 lie midway between two halves, and
; the least denormal, which a single's sum would lose, decides. A conversion makes a denormal normal and a NaN quiet.
; The fraction of the least negative half must stay below 1.
; run: fused grid=4
; arg: inout u16[12] 0x5c04 0x4880 1  0x5c04 0x4880 0x8001  0x5c04 0x4980 1  0x5c04 0x4980 0x8001
; | -> 0x6885 _ _  0x6884 _ _  0x6986 _ _  0x6985 _ _
; run: classes grid=10
; arg: inout u16[10] 0x7c01 0x7e00 0xfc00 0x8400 0x83ff 0x8000 0 1 0x7bff 0x7c00 -> 1 2 4 8 16 32 64 128 256 512
; run: fraction grid=2
; arg: inout u16[2] 0x8001 0x3e00 -> 0x3bff 0x3800
define amdgpu_kernel void @fused(ptr addrspace(1) %rows) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %a.at = getelementptr [3 x half], ptr addrspace(1) %rows, i32 %id
  %b.at = getelementptr half, ptr addrspace(1) %a.at, i32 1
  %c.at = getelementptr half, ptr addrspace(1) %a.at, i32 2
  %a = load half, ptr addrspace(1) %a.at
  %b = load half, ptr addrspace(1) %b.at
  %c = load half, ptr addrspace(1) %c.at
  %r = call half @llvm.fma.f16(half %a, half %b, half %c)
  store half %r, ptr addrspace(1) %a.at
  ret void
}

define amdgpu_kernel void @classes(ptr addrspace(1) %values) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr half, ptr addrspace(1) %values, i32 %id
  %x = load half, ptr addrspace(1) %at
  %own = shl i32 1, %id
  %others = xor i32 %own, 1023
  %is.own = call i1 @llvm.amdgcn.class.f16(half %x, i32 %own)
  %is.other = call i1 @llvm.amdgcn.class.f16(half %x, i32 %others)
  %found = select i1 %is.own, i32 %own, i32 0
  %r = select i1 %is.other, i32 -1, i32 %found
  %short = trunc i32 %r to i16
  store i16 %short, ptr addrspace(1) %at
  ret void
}

define amdgpu_kernel void @fraction(ptr addrspace(1) %values) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr half, ptr addrspace(1) %values, i32 %id
  %x = load half, ptr addrspace(1) %at
  %r = call half @llvm.amdgcn.fract.f16(half %x)
  store half %r, ptr addrspace(1) %at
  ret void
}
