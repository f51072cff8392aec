; gfx950 has one instruction for any logic on three values, and one that rounds two singles to bfloat.
; targets: gfx942 gfx950
; expect: gfx950 has 1 "v_bitop3_b32"
; expect: gfx950 has 1 "v_cvt_pk_bf16_f32"
; expect: gfx950 has no "v_xor_b32"
; run: fused grid=1
; arg: inout u32[4] 0x3f808000 0x40018000 0x0ff00ff0 0 -> 0x40023f80 0x0f808000 0x0ff00ff0 0

define amdgpu_kernel void @fused(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr inbounds <4 x i32>, ptr addrspace(1) %data, i32 %lane
  %all = load <4 x i32>, ptr addrspace(1) %at
  %a = extractelement <4 x i32> %all, i32 0
  %b = extractelement <4 x i32> %all, i32 1
  %c = extractelement <4 x i32> %all, i32 2
  %both = and i32 %a, %b
  %either = xor i32 %a, %b
  %tie = and i32 %either, %c
  %majority = or i32 %both, %tie
  %pair = shufflevector <4 x i32> %all, <4 x i32> poison, <2 x i32> <i32 0, i32 1>
  %singles = bitcast <2 x i32> %pair to <2 x float>
  %narrow = fptrunc <2 x float> %singles to <2 x bfloat>
  %bits = bitcast <2 x bfloat> %narrow to i32
  %one = insertelement <2 x i32> poison, i32 %bits, i32 0
  %two = insertelement <2 x i32> %one, i32 %majority, i32 1
  store <2 x i32> %two, ptr addrspace(1) %at
  ret void
}
