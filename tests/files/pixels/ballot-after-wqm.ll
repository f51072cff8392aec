; The ballot follows the derivative, and must not count helper lanes.
; pixels: main

define amdgpu_ps void @main(i32 inreg %table, ptr addrspace(1) inreg %out, ptr addrspace(4) inreg %in,
    i32 inreg %primitive, float %x, float %y, i32 %pixel) "InitialPSInputAddr"="7" {
entry:
  %square = fmul float %x, %x
  %scaled = fmul float %square, 256.0
  %left = call float @llvm.amdgcn.update.dpp.f32(float poison, float %scaled, i32 160, i32 15, i32 15, i1 true)
  %right = call float @llvm.amdgcn.update.dpp.f32(float poison, float %scaled, i32 245, i32 15, i32 15, i1 true)
  %difference = fsub float %right, %left
  %slope = call float @llvm.amdgcn.wqm.f32(float %difference)
  %is_steep = fcmp ogt float %slope, 0.0
  %steep = call i64 @llvm.amdgcn.ballot.i64(i1 %is_steep)
  %count = call i64 @llvm.ctpop.i64(i64 %steep)
  %short = trunc i64 %count to i32
  %raised = uitofp i32 %short to float
  call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %raised, float poison, float poison, float poison, i1 true, i1 true)
  ret void
}
