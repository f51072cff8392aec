; Pairs of floats are computed by one instruction where their registers allow it, and never at the price of a copy.
;
; targets: gfx908 gfx90a gfx942 gfx950
; golden: gfx942
; expect: gfx90a gfx942 has no "v_add_f32"
; expect: gfx90a gfx942 has 4 "v_pk_fma_f32"
; expect: gfx908 has no "v_pk_"

; Halves that are exchanged, repeated and negated; a scalar, an inline constant and a literal.
; run: swizzles grid=2
; arg: inout f32[8] 1 2 3 4 5 6 7 8 -> -31.5 -5.5 -59.5 -53.5 -87.5 -61.5 -115.5 -109.5
; arg: in f32[8] 10 20 30 40 50 60 70 80
; arg: f32 3
define amdgpu_kernel void @swizzles(ptr addrspace(1) %p, ptr addrspace(1) %q, float %s) {
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %p.at = getelementptr <4 x float>, ptr addrspace(1) %p, i32 %i
  %q.at = getelementptr <4 x float>, ptr addrspace(1) %q, i32 %i
  %x = load <4 x float>, ptr addrspace(1) %p.at
  %y = load <4 x float>, ptr addrspace(1) %q.at
  %one = insertelement <4 x float> poison, float %s, i32 0
  %all = shufflevector <4 x float> %one, <4 x float> poison, <4 x i32> zeroinitializer
  %scaled = fmul <4 x float> %x, %all
  %mixed = shufflevector <4 x float> %y, <4 x float> poison, <4 x i32> <i32 1, i32 0, i32 3, i32 3>
  %less = fsub <4 x float> %scaled, %mixed
  %twice = fmul <4 x float> %less, splat (float 2.0)
  %result = fadd <4 x float> %twice, splat (float 2.5)
  store <4 x float> %result, ptr addrspace(1) %p.at
  ret void
}

; Sums that a loop carries, written one chain after the other.
; run: chains grid=1
; arg: out f32[4] 74 88 106 128
; arg: in f32[8] 1 2 3 4 5 6 7 8
; arg: i32 2
define amdgpu_kernel void @chains(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %a = phi float [ 0.0, %entry ], [ %a.2, %loop ]
  %b = phi float [ 0.0, %entry ], [ %b.2, %loop ]
  %c = phi float [ 0.0, %entry ], [ %c.2, %loop ]
  %d = phi float [ 0.0, %entry ], [ %d.2, %loop ]
  %index = add i32 %i, %lane
  %at = getelementptr <4 x float>, ptr addrspace(1) %in, i32 %index
  %x = load <4 x float>, ptr addrspace(1) %at
  %x0 = extractelement <4 x float> %x, i32 0
  %x1 = extractelement <4 x float> %x, i32 1
  %x2 = extractelement <4 x float> %x, i32 2
  %x3 = extractelement <4 x float> %x, i32 3
  %a.1 = call float @llvm.fma.f32(float %x0, float %x0, float %a)
  %a.2 = call float @llvm.fma.f32(float %x1, float %x2, float %a.1)
  %b.1 = call float @llvm.fma.f32(float %x0, float %x1, float %b)
  %b.2 = call float @llvm.fma.f32(float %x1, float %x3, float %b.1)
  %c.1 = call float @llvm.fma.f32(float %x2, float %x0, float %c)
  %c.2 = call float @llvm.fma.f32(float %x3, float %x2, float %c.1)
  %d.1 = call float @llvm.fma.f32(float %x2, float %x1, float %d)
  %d.2 = call float @llvm.fma.f32(float %x3, float %x3, float %d.1)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  %r0 = insertelement <4 x float> poison, float %a.2, i32 0
  %r1 = insertelement <4 x float> %r0, float %b.2, i32 1
  %r2 = insertelement <4 x float> %r1, float %c.2, i32 2
  %r3 = insertelement <4 x float> %r2, float %d.2, i32 3
  store <4 x float> %r3, ptr addrspace(1) %out
  ret void
}
