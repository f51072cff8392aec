; Free operands: in either file, tied, early, several at once, and constants that need a register.
; golden: gfx900 gfx1100
; resume: gfx900 gfx1201
; run: k grid=4
; arg: out u32[4] 1122 1138 1154 1170
; arg: u32 5
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  ; 5 * 3
  %scaled = call i32 asm "s_mul_i32 $0, $1, $2", "=s,s,r"(i32 %n, i32 3)
  %both = call { i32, i32 } asm "v_lshlrev_b32 $0, 2, $2\0Av_mul_u32_u24 $1, $3, $2", "=&v,=v,v,s"(i32 %id, i32 %scaled)
  %four = extractvalue { i32, i32 } %both, 0
  %fifteen = extractvalue { i32, i32 } %both, 1
  ; The tied input is still needed afterwards.
  %doubled = call i32 asm "v_mad_u32_u24 ${0}, ${1}, 2, ${2}", "=v,0,v"(i32 %four, i32 1000)
  %sum = add i32 %doubled, %fifteen
  %less = sub i32 %sum, %four
  %three = mul i32 %id, 3
  %result = sub i32 %less, %three
  ; An output that should have been early: it is written before the last input is read.
  %late = call i32 asm "v_mov_b32 $0, 61\0Av_mad_u32_u24 $0, $0, 2, $1", "=v,v"(i32 %result)
  store i32 %late, ptr addrspace(1) %at
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()
