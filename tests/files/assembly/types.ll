; Narrow values are extended with zeros and cut back. Vectors are packed, and pointers are integers.
; golden: gfx900
; needs: half-alu
; run: k
; arg: out u32[12] 0xfe 0x34 0x4200 0x04030201 1 0 0x40080000 0x00020001 3 6 0 0x600
; arg: u32 0x1234
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
  %v0 = call i32 asm "v_mov_b32 $0, $1", "=v,v"(i8 -2)
  %byte = call i8 asm "s_mov_b32 $0, $1", "=s,s"(i32 %n)
  %v1 = zext i8 %byte to i32
  %half = call half asm "v_add_f16 $0, $1, $2", "=v,v,v"(half 1.0, half 2.0)
  %half_bits = bitcast half %half to i16
  %v2 = zext i16 %half_bits to i32
  %v3 = call i32 asm "v_mov_b32 $0, $1", "=v,v"(<4 x i8> <i8 1, i8 2, i8 3, i8 4>)
  %flag = call i1 asm "v_xor_b32 $0, 3, $1", "=v,v"(i1 false)
  %v4 = zext i1 %flag to i32
  %double = call double asm "v_add_f64 $0, $1, $2", "=v,v,s"(double 1.0, double 2.0)
  %shorts = call <2 x i32> asm "", "=v,0"(<3 x i16> <i16 1, i16 2, i16 3>)
  %wide = call i96 asm "v_lshlrev_b32 v6, 8, v4", "={v[4:6]},0"(i96 6)
  %pointer = call ptr addrspace(1) asm "s_mov_b64 $0, $1", "=s,s"(ptr addrspace(1) %out)
  %p0 = getelementptr i32, ptr addrspace(1) %pointer, i32 0
  store i32 %v0, ptr addrspace(1) %p0
  %p1 = getelementptr i32, ptr addrspace(1) %pointer, i32 1
  store i32 %v1, ptr addrspace(1) %p1
  %p2 = getelementptr i32, ptr addrspace(1) %pointer, i32 2
  store i32 %v2, ptr addrspace(1) %p2
  %p3 = getelementptr i32, ptr addrspace(1) %pointer, i32 3
  store i32 %v3, ptr addrspace(1) %p3
  %p4 = getelementptr i32, ptr addrspace(1) %pointer, i32 4
  store i32 %v4, ptr addrspace(1) %p4
  %p5 = getelementptr i32, ptr addrspace(1) %pointer, i32 5
  store double %double, ptr addrspace(1) %p5, align 4
  %p7 = getelementptr i32, ptr addrspace(1) %pointer, i32 7
  store <2 x i32> %shorts, ptr addrspace(1) %p7, align 4
  %p9 = getelementptr i32, ptr addrspace(1) %pointer, i32 9
  store i96 %wide, ptr addrspace(1) %p9, align 4
  ret void
}
