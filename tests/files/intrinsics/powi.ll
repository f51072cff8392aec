; An integer power need not be a constant.
; run: whole grid=6
; arg: out f32[6] 32 -0.125 1 -1 1 0
; arg: in f32[6] 2 -2 nan -1 -1 2
; arg: in i32[6] 5 -3 0 2147483647 -2147483648 -2147483648
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @whole(ptr addrspace(1) %out, ptr addrspace(1) %xs, ptr addrspace(1) %ys) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %x.at = getelementptr float, ptr addrspace(1) %xs, i32 %lane
  %y.at = getelementptr i32, ptr addrspace(1) %ys, i32 %lane
  %r.at = getelementptr float, ptr addrspace(1) %out, i32 %lane
  %x = load float, ptr addrspace(1) %x.at
  %y = load i32, ptr addrspace(1) %y.at
  %r = call float @llvm.powi.f32.i32(float %x, i32 %y)
  store float %r, ptr addrspace(1) %r.at
  ret void
}
