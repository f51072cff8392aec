; Each constraint for a constant, one that falls back on a register, the modifiers, and a symbol.
; golden: gfx900
; run: k
; arg: out u32[12] 0xffffff9c 1000 64 0xffff8000 0xbf800000 0x80000000 0xfffffffe 0x3f800000 0x12345678 65 0xfffffff9 21
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %v0 = call i32 asm "v_mov_b32 $0, $1", "=v,i"(i32 -100)
  %v1 = call i32 asm "v_mov_b32 $0, ${1:c}", "=v,n"(i32 1000)
  %v2 = call i32 asm "v_mov_b32 $0, $1", "=v,I"(i32 64)
  %v3 = call i32 asm "v_mov_b32 $0, $1", "=v,J"(i32 -32768)
  %v4 = call i32 asm "v_mov_b32 $0, $1", "=v,A"(float -1.0)
  %v5 = call i32 asm "v_mov_b32 $0, $1", "=v,B"(i64 -2147483648)
  %v6 = call i32 asm "v_mov_b32 $0, $1", "=v,C"(i64 4294967294)
  %v7 = call i32 asm "v_mov_b32 $0, $1 >> 32", "=v,^DA"(i64 u0x3f80000000000001)
  %v8 = call i32 asm "v_mov_b32 $0, $1 >> 32", "=v,^DB"(i64 u0x123456789abcdef0)
  %v9 = call i32 asm "v_mov_b32 $0, $1", "=v,sI"(i32 65)
  %v10 = call i32 asm "v_mov_b32 $0, ${1:n} ${:comment} costs $$1", "=v,n"(i32 7)
  %v11 = call i32 asm ".set three$$, 3\0Av_mov_b32 $0, three$$ * $1", "=v,i"(i8 7)
  %p0 = getelementptr i32, ptr addrspace(1) %out, i32 0
  store i32 %v0, ptr addrspace(1) %p0
  %p1 = getelementptr i32, ptr addrspace(1) %out, i32 1
  store i32 %v1, ptr addrspace(1) %p1
  %p2 = getelementptr i32, ptr addrspace(1) %out, i32 2
  store i32 %v2, ptr addrspace(1) %p2
  %p3 = getelementptr i32, ptr addrspace(1) %out, i32 3
  store i32 %v3, ptr addrspace(1) %p3
  %p4 = getelementptr i32, ptr addrspace(1) %out, i32 4
  store i32 %v4, ptr addrspace(1) %p4
  %p5 = getelementptr i32, ptr addrspace(1) %out, i32 5
  store i32 %v5, ptr addrspace(1) %p5
  %p6 = getelementptr i32, ptr addrspace(1) %out, i32 6
  store i32 %v6, ptr addrspace(1) %p6
  %p7 = getelementptr i32, ptr addrspace(1) %out, i32 7
  store i32 %v7, ptr addrspace(1) %p7
  %p8 = getelementptr i32, ptr addrspace(1) %out, i32 8
  store i32 %v8, ptr addrspace(1) %p8
  %p9 = getelementptr i32, ptr addrspace(1) %out, i32 9
  store i32 %v9, ptr addrspace(1) %p9
  %p10 = getelementptr i32, ptr addrspace(1) %out, i32 10
  store i32 %v10, ptr addrspace(1) %p10
  %p11 = getelementptr i32, ptr addrspace(1) %out, i32 11
  store i32 %v11, ptr addrspace(1) %p11
  ret void
}
