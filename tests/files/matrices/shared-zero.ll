; Five products start from one zero, which is then in registers and no inline constant. Only it is moved.
; A matrix of `x` times a matrix of `y` is 16 x y everywhere.
; targets: gfx1201
; expect: gfx1201 has 4 "mov_b32"
; run: multiply grid=32
; arg: in f16[1280] repeat 1*8 2*8 3*8 4*8 5*8
; arg: out f32[1280] repeat 16*8 32*8 48*8 64*8 80*8

define amdgpu_kernel void @multiply(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %in0 = getelementptr inbounds [5 x <8 x half>], ptr addrspace(1) %in, i32 %lane, i32 0
  %b0 = load <8 x half>, ptr addrspace(1) %in0
  %d0 = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<8 x half> %b0, <8 x half> %b0, <8 x float> zeroinitializer)
  %out0 = getelementptr inbounds [5 x <8 x float>], ptr addrspace(1) %out, i32 %lane, i32 0
  store <8 x float> %d0, ptr addrspace(1) %out0
  %in1 = getelementptr inbounds [5 x <8 x half>], ptr addrspace(1) %in, i32 %lane, i32 1
  %b1 = load <8 x half>, ptr addrspace(1) %in1
  %d1 = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<8 x half> %b0, <8 x half> %b1, <8 x float> zeroinitializer)
  %out1 = getelementptr inbounds [5 x <8 x float>], ptr addrspace(1) %out, i32 %lane, i32 1
  store <8 x float> %d1, ptr addrspace(1) %out1
  %in2 = getelementptr inbounds [5 x <8 x half>], ptr addrspace(1) %in, i32 %lane, i32 2
  %b2 = load <8 x half>, ptr addrspace(1) %in2
  %d2 = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<8 x half> %b0, <8 x half> %b2, <8 x float> zeroinitializer)
  %out2 = getelementptr inbounds [5 x <8 x float>], ptr addrspace(1) %out, i32 %lane, i32 2
  store <8 x float> %d2, ptr addrspace(1) %out2
  %in3 = getelementptr inbounds [5 x <8 x half>], ptr addrspace(1) %in, i32 %lane, i32 3
  %b3 = load <8 x half>, ptr addrspace(1) %in3
  %d3 = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<8 x half> %b0, <8 x half> %b3, <8 x float> zeroinitializer)
  %out3 = getelementptr inbounds [5 x <8 x float>], ptr addrspace(1) %out, i32 %lane, i32 3
  store <8 x float> %d3, ptr addrspace(1) %out3
  %in4 = getelementptr inbounds [5 x <8 x half>], ptr addrspace(1) %in, i32 %lane, i32 4
  %b4 = load <8 x half>, ptr addrspace(1) %in4
  %d4 = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<8 x half> %b0, <8 x half> %b4, <8 x float> zeroinitializer)
  %out4 = getelementptr inbounds [5 x <8 x float>], ptr addrspace(1) %out, i32 %lane, i32 4
  store <8 x float> %d4, ptr addrspace(1) %out4
  ret void
}
