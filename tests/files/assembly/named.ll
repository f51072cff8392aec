; Named registers: one that a launch input arrives in, a range, one that is both input and output, and two results in the same.
; golden: gfx900 gfx1100
; resume: gfx803 gfx1100
; run: k grid=3
; arg: out u32[3] 154 165 176
; arg: u32 5
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %first = call i32 asm sideeffect "v_mov_b32 v0, 100", "={v0}"()
  %second = call i32 asm sideeffect "v_mul_u32_u24 v0, 10, v0", "={v0},{v0}"(i32 %id)
  %vector = insertelement <4 x i32> <i32 1, i32 2, i32 3, i32 poison>, i32 %n, i32 3
  %pair = call i64 asm "s_mul_i32 s0, s5, s7\0As_lshl_b32 s1, s4, s6", "={s[0:1]},{s[4:7]}"(<4 x i32> %vector)
  %halves = bitcast i64 %pair to <2 x i32>
  %ten = extractelement <2 x i32> %halves, i32 0
  %eight = extractelement <2 x i32> %halves, i32 1
  ; The two inputs must change places.
  %a = add i32 %first, %second
  %b = add i32 %ten, %id
  %swapped = call { i32, i32 } asm "", "={v2},={v3},0,1"(i32 %a, i32 %b)
  %x = extractvalue { i32, i32 } %swapped, 0
  %y = extractvalue { i32, i32 } %swapped, 1
  %sum = call i32 asm "v_mad_u32_u24 $0, v3, 1, v2", "=v,{v3},{v2}"(i32 %x, i32 %y)
  %all = call i32 asm "v_mov_b32 v1, $2\0Av_lshlrev_b32 v1, 2, v1\0Av_mad_u32_u24 $0, v1, 1, $1", "=v,v,s,~{v1}"(i32 %sum, i32 %eight)
  %result = add i32 %all, 12
  store i32 %result, ptr addrspace(1) %at
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()
