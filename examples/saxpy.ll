; result[i] = a * x[i] + y[i], for one workgroup.
define amdgpu_kernel void @saxpy(ptr addrspace(1) %result, float %a, ptr addrspace(1) %x, ptr addrspace(1) %y) {
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %x.at = getelementptr inbounds float, ptr addrspace(1) %x, i32 %i
  %y.at = getelementptr inbounds float, ptr addrspace(1) %y, i32 %i
  %x.i = load float, ptr addrspace(1) %x.at
  %y.i = load float, ptr addrspace(1) %y.at
  %sum = call float @llvm.fma.f32(float %a, float %x.i, float %y.i)
  %result.at = getelementptr inbounds float, ptr addrspace(1) %result, i32 %i
  store float %sum, ptr addrspace(1) %result.at
  ret void
}
