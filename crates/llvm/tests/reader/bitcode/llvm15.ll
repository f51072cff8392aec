; Typed pointers, and the constant expressions and attributes that later releases dropped.
; llvm-as-15 llvm15.ll
target triple = "amdgcn-amd-amdhsa"

%node = type { i32, %node addrspace(1)* }

@last = addrspace(1) global %node { i32 2, %node addrspace(1)* null }, align 8
@first = addrspace(1) global %node { i32 1, %node addrspace(1)* @last }, align 8
@table = internal addrspace(4) constant [3 x i16] [i16 1, i16 -2, i16 3], align 2
@bytes = addrspace(1) global i8 addrspace(1)* bitcast (%node addrspace(1)* @first to i8 addrspace(1)*), align 8

define internal i32 @value(%node addrspace(1)* nocapture readonly %node) argmemonly nounwind readonly {
  %p = getelementptr inbounds %node, %node addrspace(1)* %node, i64 0, i32 0
  %v = load i32, i32 addrspace(1)* %p, align 4
  ret i32 %v
}

define amdgpu_kernel void @k(i8 addrspace(1)* %out) {
  %p = bitcast i8 addrspace(1)* %out to i32 addrspace(1)*
  %a = call i32 bitcast (i32 (%node addrspace(1)*)* @value to i32 (i8 addrspace(1)*)*)(i8 addrspace(1)* %out)
  %b = load i16, i16 addrspace(4)* getelementptr inbounds ([3 x i16], [3 x i16] addrspace(4)* @table, i64 0, i64 1), align 2
  %c = sext i16 %b to i32
  %d = add i32 %a, select (i1 icmp ult (i64 ptrtoint (%node addrspace(1)* @first to i64), i64 64), i32 5, i32 6)
  %e = mul nsw i32 %c, %d
  %f = call i32 @llvm.amdgcn.atomic.inc.i32.p1i32(i32 addrspace(1)* %p, i32 %e, i32 2, i32 0, i1 false)
  ret void
}

declare i32 @llvm.amdgcn.atomic.inc.i32.p1i32(i32 addrspace(1)*, i32, i32, i32, i1)
