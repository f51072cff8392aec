; Helper lanes run a block that feeds a derivative, in named registers too.
; pixels: main

define amdgpu_ps void @main(i32 inreg %table, ptr addrspace(1) inreg %out, ptr addrspace(4) inreg %in,
    i32 inreg %primitive, float %x, float %y, i32 %pixel) "InitialPSInputAddr"="7" {
entry:
  %own = shl i32 %pixel, 2
  %results.at = getelementptr i8, ptr addrspace(4) %in, i32 128
  %results = load <4 x i32>, ptr addrspace(4) %results.at
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 7, <4 x i32> %results, i32 %own, i32 0, i32 0)
  %square = call float asm "v_mul_f32 $0, $1, $1", "={v2},v"(float %x)
  %scaled = fmul float %square, 256.0
  %left = call float @llvm.amdgcn.update.dpp.f32(float poison, float %scaled, i32 160, i32 15, i32 15, i1 true)
  %right = call float @llvm.amdgcn.update.dpp.f32(float poison, float %scaled, i32 245, i32 15, i32 15, i1 true)
  %difference = fsub float %right, %left
  %slope = call float @llvm.amdgcn.wqm.f32(float %difference)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %slope, float poison, float poison, float poison, i1 true, i1 true)
  ret void
}
