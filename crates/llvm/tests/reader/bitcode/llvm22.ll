; Each kind of instruction and constant.
; llvm-as-22 llvm22.ll
target datalayout = "e-p:64:64-p1:64:64-p3:32:32-p4:64:64-p5:32:32-i64:64-n32:64-S32-A5-G1"
target triple = "amdgcn-amd-amdhsa"

@text = private unnamed_addr addrspace(4) constant [3 x i8] c"hi\00"
@mixed = weak_odr protected addrspace(1) global <{ i8, [2 x double], i128, ptr }> <{ i8 -1, [2 x double] [double 1.5, double -0.0], i128 -36893488147419103232, ptr @sum }>, section "data", align 4
@shared = internal addrspace(3) global [4 x i32] poison, align 16
@placed = internal addrspace(3) global i32 poison, !absolute_symbol !0
@second = alias i8, getelementptr (i8, ptr addrspace(1) @mixed, i64 1)

define hidden signext i16 @sum(ptr addrspace(5) byval([2 x i32]) align 4 %pair, i32 inreg range(i32 0, 9) %n, ...) noinline {
  %list = alloca ptr, align 8, addrspace(5)
  call void @llvm.va_start.p5(ptr addrspace(5) %list)
  %more = va_arg ptr addrspace(5) %list, i32
  %short = trunc nuw i32 %more to i16
  ret i16 %short
}

define amdgpu_kernel void @k(ptr addrspace(1) noalias writeonly %out, i32 %n, <2 x half> %halves) #0 !reqd_work_group_size !1 !vec_type_hint !2 {
entry:
  %pair = alloca [2 x i32], align 4, addrspace(5)
  %many = alloca i8, i32 %n, align 16, addrspace(5)
  store [2 x i32] [i32 1, i32 2], ptr addrspace(5) %pair, align 4
  br label %loop

after:
  %wide = zext nneg i32 %next to i128
  %shifted = shl nuw i128 %wide, 70
  %both = insertvalue { i128, float } { i128 poison, float 2.0 }, i128 %shifted, 0
  %two = extractvalue { i128, float } %both, 1
  %minus = fneg nsz float %two
  %ratio = fdiv arcp contract float %minus, %scaled, !fpmath !3
  %less = fcmp nnan ult float %ratio, 1.0
  %choice = select fast i1 %less, float %ratio, float %two
  %half = fptrunc afn float %choice to half
  %inserted = insertelement <2 x half> %halves, half %half, i32 %n
  %four = shufflevector <2 x half> %inserted, <2 x half> splat (half 1.0), <4 x i32> <i32 1, i32 poison, i32 2, i32 0>
  %one = extractelement <4 x half> %four, i64 2
  %frozen = freeze half %one
  store volatile half %frozen, ptr addrspace(1) %out, align 2, !nontemporal !4
  %result = notail call signext i16 (ptr addrspace(5), i32, ...) @sum(ptr addrspace(5) byval([2 x i32]) align 4 %pair, i32 inreg 1, i32 %next)
  switch i16 %result, label %done [ i16 0, label %never i16 -3, label %atomics ]

loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %slot = getelementptr inbounds nuw [4 x i32], ptr addrspace(3) @shared, i32 0, i32 %i
  %letter = load i8, ptr addrspace(4) getelementptr inbounds (i8, ptr addrspace(4) @text, i64 1), align 1, !invariant.load !5
  %number = sitofp i8 %letter to float
  %scaled = call float @llvm.experimental.constrained.fadd.f32(float %number, float 0.5, metadata !"round.tonearest", metadata !"fpexcept.ignore")
  %exact = lshr exact i32 %i, 1
  store atomic i32 %exact, ptr addrspace(3) %slot syncscope("workgroup") release, align 4
  %next = add nuw nsw i32 %i, 1
  %again = icmp samesign slt i32 %next, %n
  br i1 %again, label %loop, label %after

atomics:
  %seen = load atomic i32, ptr addrspace(3) @placed syncscope("singlethread") acquire, align 4
  %swap = cmpxchg weak volatile ptr addrspace(1) %out, i32 %seen, i32 7 syncscope("agent-one-as") release acquire, align 8
  %old = atomicrmw udec_wrap ptr addrspace(1) %out, i32 9 seq_cst, align 4, !amdgpu.no.remote.memory !5
  fence syncscope("agent") acq_rel
  call void @llvm.assume(i1 true) [ "align"(ptr addrspace(1) %out, i64 8) ]
  %copy = call i32 asm sideeffect "v_mov_b32 $0, $1", "=v,v"(i32 %old)
  call void @llvm.memset.p5.i32(ptr addrspace(5) align 16 %many, i8 0, i32 %copy, i1 false)
  br label %done

never:
  unreachable

done:
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="1,64" "denormal-fp-math-f32"="preserve-sign,preserve-sign" "target-cpu"="gfx1030" }

!llvm.module.flags = !{!6}
!llvm.printf.fmts = !{!7}

!0 = !{i32 8, i32 9}
!1 = !{i32 64, i32 1, i32 1}
!2 = !{<4 x i32> poison, i32 0}
!3 = !{float 2.5}
!4 = !{i32 1}
!5 = !{}
!6 = !{i32 1, !"amdhsa_code_object_version", i32 500}
!7 = !{!"1:0:hello"}
