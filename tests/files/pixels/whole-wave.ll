; One arm counts its lanes in each quad with all lanes on. The other arm's value lives in those lanes meanwhile.
; golden: gfx1030
; resume: gfx1030
; pixels: main

define amdgpu_ps void @main(i32 inreg %table, ptr addrspace(1) inreg %out, ptr addrspace(4) inreg %in,
    i32 inreg %primitive, float %x, float %y, i32 %pixel) "InitialPSInputAddr"="7" {
entry:
  %own = shl i32 %pixel, 2
  %results.at = getelementptr i8, ptr addrspace(4) %in, i32 128
  %results = load <4 x i32>, ptr addrspace(4) %results.at
  %kept = mul i32 %pixel, 3
  %column = and i32 %pixel, 1
  %right = icmp ne i32 %column, 0
  br i1 %right, label %count, label %other

count:
  %one = call i32 @llvm.amdgcn.set.inactive.i32(i32 %pixel, i32 100)
  %across = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %one, i32 177, i32 15, i32 15, i1 true)
  %row = add i32 %one, %across
  %down = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %row, i32 78, i32 15, i32 15, i1 true)
  %all = add i32 %row, %down
  %sum = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %all)
  br label %join

other:
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %kept, <4 x i32> %results, i32 %own, i32 0, i32 0)
  br label %join

join:
  %result = phi i32 [ %sum, %count ], [ %kept, %other ]
  %colour = uitofp i32 %result to float
  call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %colour, float poison, float poison, float poison, i1 true, i1 true)
  ret void
}
