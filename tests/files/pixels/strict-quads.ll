; Inside a branch that splits each quad, a lane reads what its neighbour computes from an input.
; pixels: main

define amdgpu_ps void @main(i32 inreg %table, ptr addrspace(1) inreg %out, ptr addrspace(4) inreg %in,
    i32 inreg %primitive, float %x, float %y, i32 %pixel) "InitialPSInputAddr"="7" {
entry:
  %column = and i32 %pixel, 1
  %right = icmp ne i32 %column, 0
  br i1 %right, label %read, label %join

read:
  %tenfold = mul i32 %pixel, 10
  %beside = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %tenfold, i32 177, i32 15, i32 15, i1 true)
  %got = call i32 @llvm.amdgcn.strict.wqm.i32(i32 %beside)
  br label %join

join:
  %result = phi i32 [ %got, %read ], [ 1, %entry ]
  %colour = uitofp i32 %result to float
  call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %colour, float poison, float poison, float poison, i1 true, i1 true)
  ret void
}
