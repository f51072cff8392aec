; Objects by value, a result beyond the registers, and arguments beyond them.
; options: max-vgprs=64 max-sgprs=64
; run: by_value grid=3
; arg: out u32[6] 130 10 131 11 132 12
; run: many grid=1
; arg: inout u32[40] range 0 1 -> 7 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38 39

%pair = type { i64, i32 }

define internal i32 @sum(ptr addrspace(5) byval([3 x i8]) %bytes, ptr addrspace(5) byval(%pair) align 16 %pair) noinline {
  %last = getelementptr i8, ptr addrspace(5) %bytes, i32 2
  %byte = load i8, ptr addrspace(5) %last
  %a = zext i8 %byte to i32
  %b = load i32, ptr addrspace(5) %pair
  %field = getelementptr %pair, ptr addrspace(5) %pair, i32 0, i32 1
  %c = load i32, ptr addrspace(5) %field
  store volatile i32 -1, ptr addrspace(5) %field
  %ab = add i32 %a, %b
  %abc = add i32 %ab, %c
  ret i32 %abc
}

define amdgpu_kernel void @by_value(ptr addrspace(1) %out) {
  %bytes = alloca [3 x i8], addrspace(5)
  %pair = alloca %pair, align 16, addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  store [3 x i8] [i8 1, i8 2, i8 20], ptr addrspace(5) %bytes
  store i64 100, ptr addrspace(5) %pair
  %field = getelementptr %pair, ptr addrspace(5) %pair, i32 0, i32 1
  %own = add i32 %id, 10
  store i32 %own, ptr addrspace(5) %field
  %sum = tail call i32 @sum(ptr addrspace(5) byval([3 x i8]) %bytes, ptr addrspace(5) byval(%pair) align 16 %pair)
  %kept = load i32, ptr addrspace(5) %field
  %to = getelementptr [2 x i32], ptr addrspace(1) %out, i32 %id
  store i32 %sum, ptr addrspace(1) %to
  %next = getelementptr i32, ptr addrspace(1) %to, i32 1
  store i32 %kept, ptr addrspace(1) %next
  ret void
}

define internal [40 x i32] @replace_first([40 x i32] %all, i32 %first) noinline {
  %changed = insertvalue [40 x i32] %all, i32 %first, 0
  ret [40 x i32] %changed
}

define amdgpu_kernel void @many(ptr addrspace(1) %data) {
  %all = load [40 x i32], ptr addrspace(1) %data
  %changed = tail call [40 x i32] @replace_first([40 x i32] %all, i32 7)
  store [40 x i32] %changed, ptr addrspace(1) %data
  ret void
}
