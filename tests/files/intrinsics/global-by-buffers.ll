; gfx6 has no flat instructions, and short offsets of scalar loads. The two pointers become descriptors or `addr64`.
; golden: gfx600 gfx700
; expect: gfx600 gfx700 has no "flat_"
; expect: gfx600 has no "dwordx3"
; expect: gfx700 has 1 "buffer_load_dwordx3"
; expect: gfx600 gfx700 has 1 "offen offset:16"
define amdgpu_cs void @main(ptr addrspace(4) inreg %table, ptr addrspace(1) inreg %out, ptr addrspace(1) %in, i16 %index) {
  %far = getelementptr i8, ptr addrspace(4) %table, i64 2000
  %scale = load i32, ptr addrspace(4) %far
  %next = getelementptr i8, ptr addrspace(1) %in, i64 64
  %three = load <3 x i32>, ptr addrspace(1) %next, align 4
  %sum = call i32 @llvm.vector.reduce.add(<3 x i32> %three)
  %value = mul i32 %sum, %scale
  %wide = zext i16 %index to i64
  %at = getelementptr [8 x i32], ptr addrspace(1) %out, i64 %wide, i64 4
  store i32 %value, ptr addrspace(1) %at
  ret void
}
