; What a call must leave alone. `@scramble` is reached through an address, so its callers know only the convention, and it
; writes every register that the convention allows it to.
; expect: gfx900 gfx1100 has at least 40 "v_writelane_b32"
; resume: gfx900 gfx1201
; run: scalars grid=70 group=70
; arg: out u32[70] repeat 1830 2
; arg: in u32[60] range 1 1
; run: waiting grid=8
; arg: out u32[8] 0 112 2 312 4 512 6 712
; run: whole_wave grid=8
; arg: out u32[8] 0 32 0 32 0 32 0 32

@target = addrspace(1) externally_initialized global ptr @scramble

define internal i32 @scramble(i32 %x) {
  call void asm sideeffect "
    s_mov_b64 s[4:5], -1
    s_mov_b64 s[16:17], -1
    s_mov_b64 s[28:29], -1
    s_mov_b64 s[34:35], -1
    s_mov_b64 s[40:41], -1
    v_mov_b32 v1, -1
    v_mov_b32 v2, -1
    v_mov_b32 v3, -1
    v_mov_b32 v31, -1
    v_mov_b32 v36, -1",
    "~{s[4:5]},~{s[16:17]},~{s[28:29]},~{s[34:35]},~{s[40:41]},~{v1},~{v2},~{v3},~{v31},~{v36}"()
  ret i32 %x
}

; More scalars live across the call than it preserves.
define internal i32 @sum_across(ptr addrspace(4) inreg %table) noinline {
  %all = load <60 x i32>, ptr addrspace(4) %table, align 4
  %callee = load ptr, ptr addrspace(1) @target
  %zero = call i32 %callee(i32 0)
  %one = insertelement <60 x i32> poison, i32 %zero, i32 0
  %zeros = shufflevector <60 x i32> %one, <60 x i32> poison, <60 x i32> zeroinitializer
  %terms = xor <60 x i32> %all, %zeros
  %sum = call i32 @llvm.vector.reduce.add.v60i32(<60 x i32> %terms)
  ret i32 %sum
}

define amdgpu_kernel void @scalars(ptr addrspace(1) %out, ptr addrspace(4) %table) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %odd = trunc i32 %id to i1
  br i1 %odd, label %done, label %call
call:
  %sum = call i32 @sum_across(ptr addrspace(4) inreg %table)
  br label %done
done:
  %result = phi i32 [ 2, %entry ], [ %sum, %call ]
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %result, ptr addrspace(1) %to
  ret void
}

; A reduction writes all lanes, also those that wait in the caller with their values in the same registers.
define internal i32 @reduced(i32 %x) noinline {
  %most = call i32 @llvm.amdgcn.wave.reduce.umax.i32(i32 %x, i32 0)
  %written = call i32 @llvm.amdgcn.writelane.i32(i32 99, i32 0, i32 5)
  %sum = add i32 %most, %written
  ret i32 %sum
}

define amdgpu_kernel void @waiting(ptr addrspace(1) %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %odd = trunc i32 %id to i1
  br i1 %odd, label %call, label %done
call:
  %most = call i32 @reduced(i32 %id)
  %hundreds = mul i32 %id, 100
  %sum = add i32 %most, %hundreds
  br label %done
done:
  %result = phi i32 [ %id, %entry ], [ %sum, %call ]
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %result, ptr addrspace(1) %to
  ret void
}

; A value that matters in all lanes lives across a call.
define amdgpu_kernel void @whole_wave(ptr addrspace(1) %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %odd = trunc i32 %id to i1
  br i1 %odd, label %call, label %done
call:
  %filled = call i32 @llvm.amdgcn.set.inactive.i32(i32 7, i32 25)
  %callee = load ptr, ptr addrspace(1) @target
  %same = call i32 %callee(i32 %id)
  %neighbour = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %filled, i32 177, i32 15, i32 15, i1 false)
  %both = add i32 %neighbour, %filled
  %sum = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %both)
  br label %done
done:
  %result = phi i32 [ 0, %entry ], [ %sum, %call ]
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %result, ptr addrspace(1) %to
  ret void
}
