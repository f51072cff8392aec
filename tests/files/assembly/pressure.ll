; Thirty values of each file are live across a block with wide tuples and many clobbers, in a loop.
; options: max-vgprs=24 max-sgprs=32
; expect: gfx900 gfx1100 has at least 10 spilled_vgprs
; expect: gfx900 gfx1100 has at least 10 spilled_sgprs
; resume: gfx900
; run: k grid=2
; arg: out u32[2] 1403 1888
; arg: u32 3
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %v0 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 0, i32 %id)
  %s0 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 0, i32 %n)
  %v1 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 1, i32 %id)
  %s1 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 1, i32 %n)
  %v2 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 2, i32 %id)
  %s2 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 2, i32 %n)
  %v3 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 3, i32 %id)
  %s3 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 3, i32 %n)
  %v4 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 4, i32 %id)
  %s4 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 4, i32 %n)
  %v5 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 5, i32 %id)
  %s5 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 5, i32 %n)
  %v6 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 6, i32 %id)
  %s6 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 6, i32 %n)
  %v7 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 7, i32 %id)
  %s7 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 7, i32 %n)
  %v8 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 8, i32 %id)
  %s8 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 8, i32 %n)
  %v9 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 9, i32 %id)
  %s9 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 9, i32 %n)
  %v10 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 10, i32 %id)
  %s10 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 10, i32 %n)
  %v11 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 11, i32 %id)
  %s11 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 11, i32 %n)
  %v12 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 12, i32 %id)
  %s12 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 12, i32 %n)
  %v13 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 13, i32 %id)
  %s13 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 13, i32 %n)
  %v14 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 14, i32 %id)
  %s14 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 14, i32 %n)
  %v15 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 15, i32 %id)
  %s15 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 15, i32 %n)
  %v16 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 16, i32 %id)
  %s16 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 16, i32 %n)
  %v17 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 17, i32 %id)
  %s17 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 17, i32 %n)
  %v18 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 18, i32 %id)
  %s18 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 18, i32 %n)
  %v19 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 19, i32 %id)
  %s19 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 19, i32 %n)
  %v20 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 20, i32 %id)
  %s20 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 20, i32 %n)
  %v21 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 21, i32 %id)
  %s21 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 21, i32 %n)
  %v22 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 22, i32 %id)
  %s22 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 22, i32 %n)
  %v23 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 23, i32 %id)
  %s23 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 23, i32 %n)
  %v24 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 24, i32 %id)
  %s24 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 24, i32 %n)
  %v25 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 25, i32 %id)
  %s25 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 25, i32 %n)
  %v26 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 26, i32 %id)
  %s26 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 26, i32 %n)
  %v27 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 27, i32 %id)
  %s27 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 27, i32 %n)
  %v28 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 28, i32 %id)
  %s28 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 28, i32 %n)
  %v29 = call i32 asm sideeffect "v_mul_u32_u24 $0, $1, $2", "=v,i,v"(i32 29, i32 %id)
  %s29 = call i32 asm sideeffect "s_mul_i32 $0, $1, $2", "=s,i,s"(i32 29, i32 %n)
  %one = insertelement <8 x i32> poison, i32 %id, i32 0
  %splat = shufflevector <8 x i32> %one, <8 x i32> poison, <8 x i32> zeroinitializer
  %start = add <8 x i32> %splat, <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>
  br label %loop
loop:
  %trip = phi i32 [ 0, %entry ], [ %next, %loop ]
  %tuple = phi <8 x i32> [ %start, %entry ], [ %changed, %loop ]
  %changed = call <8 x i32> asm sideeffect "
      v_xor_b32 v4, v4, v11
      v_lshlrev_b32 v11, 1, v11
      v_mov_b32 v0, -1
      v_mov_b32 v1, -1
      v_mov_b32 v2, -1
      v_mov_b32 v3, -1
      v_mov_b32 v12, -1
      v_mov_b32 v13, -1
      s_mov_b64 s[0:1], -1
      s_mov_b64 s[2:3], -1
      s_mov_b64 s[4:5], -1
      s_mov_b64 s[6:7], -1
      s_mov_b64 s[8:9], -1
      s_mov_b64 s[10:11], -1", "={v[4:11]},0,~{v[0:3]},~{v[12:13]},~{s[0:11]}"(<8 x i32> %tuple)
  %next = add i32 %trip, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  %t0 = call i32 @llvm.vector.reduce.add.v8i32(<8 x i32> %changed)
  %u0 = add i32 %t0, %v0
  %t1 = add i32 %u0, %s0
  %u1 = add i32 %t1, %v1
  %t2 = add i32 %u1, %s1
  %u2 = add i32 %t2, %v2
  %t3 = add i32 %u2, %s2
  %u3 = add i32 %t3, %v3
  %t4 = add i32 %u3, %s3
  %u4 = add i32 %t4, %v4
  %t5 = add i32 %u4, %s4
  %u5 = add i32 %t5, %v5
  %t6 = add i32 %u5, %s5
  %u6 = add i32 %t6, %v6
  %t7 = add i32 %u6, %s6
  %u7 = add i32 %t7, %v7
  %t8 = add i32 %u7, %s7
  %u8 = add i32 %t8, %v8
  %t9 = add i32 %u8, %s8
  %u9 = add i32 %t9, %v9
  %t10 = add i32 %u9, %s9
  %u10 = add i32 %t10, %v10
  %t11 = add i32 %u10, %s10
  %u11 = add i32 %t11, %v11
  %t12 = add i32 %u11, %s11
  %u12 = add i32 %t12, %v12
  %t13 = add i32 %u12, %s12
  %u13 = add i32 %t13, %v13
  %t14 = add i32 %u13, %s13
  %u14 = add i32 %t14, %v14
  %t15 = add i32 %u14, %s14
  %u15 = add i32 %t15, %v15
  %t16 = add i32 %u15, %s15
  %u16 = add i32 %t16, %v16
  %t17 = add i32 %u16, %s16
  %u17 = add i32 %t17, %v17
  %t18 = add i32 %u17, %s17
  %u18 = add i32 %t18, %v18
  %t19 = add i32 %u18, %s18
  %u19 = add i32 %t19, %v19
  %t20 = add i32 %u19, %s19
  %u20 = add i32 %t20, %v20
  %t21 = add i32 %u20, %s20
  %u21 = add i32 %t21, %v21
  %t22 = add i32 %u21, %s21
  %u22 = add i32 %t22, %v22
  %t23 = add i32 %u22, %s22
  %u23 = add i32 %t23, %v23
  %t24 = add i32 %u23, %s23
  %u24 = add i32 %t24, %v24
  %t25 = add i32 %u24, %s24
  %u25 = add i32 %t25, %v25
  %t26 = add i32 %u25, %s25
  %u26 = add i32 %t26, %v26
  %t27 = add i32 %u26, %s26
  %u27 = add i32 %t27, %v27
  %t28 = add i32 %u27, %s27
  %u28 = add i32 %t28, %v28
  %t29 = add i32 %u28, %s28
  %u29 = add i32 %t29, %v29
  %t30 = add i32 %u29, %s29
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %t30, ptr addrspace(1) %at
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.vector.reduce.add.v8i32(<8 x i32>)
