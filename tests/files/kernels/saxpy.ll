; The shape of most kernels: a bounds check, loads, arithmetic and a store. The last wave is partly
; filled, and the bound ends within a wave.
; golden: gfx900 gfx1030 gfx1201
; run: saxpy grid=150 group=50
; arg: f32 2
; arg: in f32[140] range 0 1
; arg: inout f32[140] range 1 0.5 -> range 1 2.5
; arg: u32 140

define amdgpu_kernel void @saxpy(float %a, ptr addrspace(1) noalias %x, ptr addrspace(1) noalias %y, i32 %n) {
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %base = mul i32 %group, 50
  %i = add i32 %base, %lane
  %inside = icmp ult i32 %i, %n
  br i1 %inside, label %body, label %end

body:
  %index = zext i32 %i to i64
  %x.at = getelementptr inbounds float, ptr addrspace(1) %x, i64 %index
  %y.at = getelementptr inbounds float, ptr addrspace(1) %y, i64 %index
  %x.i = load float, ptr addrspace(1) %x.at
  %y.i = load float, ptr addrspace(1) %y.at
  %sum = call float @llvm.fma.f32(float %a, float %x.i, float %y.i)
  store float %sum, ptr addrspace(1) %y.at
  br label %end

end:
  ret void
}
