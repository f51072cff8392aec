; Two 16-bit loads fill the halves of a register, with no wait between them. With ECC they would clear each other.
; golden: gfx1100 gfx1201
; expect: gfx1030 gfx1100 gfx1201 has 2 "d16"
; expect: gfx906 has no "d16"
; run: columns grid=3
; arg: in u16[128] range 0 1
; arg: out u16[6] 0 64 1 65 2 66

define amdgpu_kernel void @columns(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %low.at = getelementptr inbounds i16, ptr addrspace(1) %in, i32 %lane
  %high.at = getelementptr inbounds i16, ptr addrspace(1) %low.at, i32 64
  %high = load i16, ptr addrspace(1) %high.at
  %low = load i16, ptr addrspace(1) %low.at
  %one = insertelement <2 x i16> poison, i16 %low, i32 0
  %both = insertelement <2 x i16> %one, i16 %high, i32 1
  %to = getelementptr inbounds <2 x i16>, ptr addrspace(1) %out, i32 %lane
  store <2 x i16> %both, ptr addrspace(1) %to
  ret void
}
