; As LLVM's link-time optimisation leaves it: a function finds its variable in a table, by its kernel's number.
; options: max-vgprs=48 max-sgprs=56
; run: zero grid=1
; arg: out u32[1] 7
; run: one grid=1
; arg: out u32[1] 7

@llvm.amdgcn.kernel.zero.lds = internal addrspace(3) global { i32 } poison, !absolute_symbol !0
@llvm.amdgcn.kernel.one.lds = internal addrspace(3) global { [8 x i32], i32 } poison, !absolute_symbol !0
@llvm.amdgcn.lds.offset.table = internal addrspace(4) constant [2 x [1 x i32]] [
  [1 x i32] [i32 ptrtoint (ptr addrspace(3) @llvm.amdgcn.kernel.zero.lds to i32)],
  [1 x i32] [i32 ptrtoint (ptr addrspace(3) getelementptr inbounds ({ [8 x i32], i32 }, ptr addrspace(3) @llvm.amdgcn.kernel.one.lds, i32 0, i32 1) to i32)]
]

define internal void @set(i32 %value) noinline {
  %kernel = call i32 @llvm.amdgcn.lds.kernel.id()
  %entry = getelementptr inbounds [2 x [1 x i32]], ptr addrspace(4) @llvm.amdgcn.lds.offset.table, i32 0, i32 %kernel, i32 0
  %offset = load i32, ptr addrspace(4) %entry
  %variable = inttoptr i32 %offset to ptr addrspace(3)
  store i32 %value, ptr addrspace(3) %variable
  ret void
}

define amdgpu_kernel void @zero(ptr addrspace(1) %out) "amdgpu-lds-size"="4" !llvm.amdgcn.lds.kernel.id !1 {
  call void @llvm.donothing() [ "ExplicitUse"(ptr addrspace(3) @llvm.amdgcn.kernel.zero.lds) ]
  call void @set(i32 7)
  %value = load i32, ptr addrspace(3) @llvm.amdgcn.kernel.zero.lds
  store i32 %value, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @one(ptr addrspace(1) %out) "amdgpu-lds-size"="36" !llvm.amdgcn.lds.kernel.id !2 {
  call void @set(i32 7)
  %value = load i32, ptr addrspace(3) getelementptr (i32, ptr addrspace(3) @llvm.amdgcn.kernel.one.lds, i32 8)
  store i32 %value, ptr addrspace(1) %out
  ret void
}

!0 = !{i32 0, i32 1}
!1 = !{i32 0}
!2 = !{i32 1}
