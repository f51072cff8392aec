; RDNA 1 and 2 get `dlc` on loads only, whatever an intrinsic asks for.
; expect: gfx1010 gfx1030 has 1 "dlc"
; expect: gfx1100 has 2 "dlc"
declare i32 @llvm.amdgcn.raw.buffer.load.i32(<4 x i32>, i32, i32, i32)
declare void @llvm.amdgcn.raw.buffer.store.i32(i32, <4 x i32>, i32, i32, i32)
define amdgpu_cs void @main(<4 x i32> inreg %buffer, i32 %from, i32 %to) {
  %value = call i32 @llvm.amdgcn.raw.buffer.load.i32(<4 x i32> %buffer, i32 %from, i32 0, i32 4)
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %value, <4 x i32> %buffer, i32 %to, i32 0, i32 4)
  ret void
}
