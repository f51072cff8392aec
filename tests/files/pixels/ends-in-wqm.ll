; Only arithmetic and the export follow the derivative, so helper lanes run to the end and no mask is kept.
; golden: gfx900
; expect: gfx900 gfx1030 has 1 "exec"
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
  %raised = fadd float %slope, 1.0
  call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %raised, float poison, float poison, float poison, i1 true, i1 true)
  ret void
}
