; Loads go straight to LDS where the target can, and through registers elsewhere. Each wave reads what the other has
; loaded, and `own` reads its own with no fence between.
; expect: gfx900 gfx90a has 4 " lds"
; expect: gfx942 has 4 "global_load_lds_"
; expect: gfx950 has 6 "global_load_lds_"
; expect: gfx950 has no "ds_write"
; expect: gfx1100 has at least 6 "ds_store"
; targets: gfx700 gfx803 gfx900 gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1030:wave64 gfx1100 gfx1201
; run: narrow grid=128
; arg: in u32[130] range 0x8180 1
; arg: out u32[128] range 0xc0 1
; arg: out u32[128] range 0x81c1 1
; arg: out u32[128] range 0x81c2 1
; run: wide grid=128
; arg: in u32[512] range 0 1
; arg: out u32[128] range 259 4
; arg: out u32[128] range 258 4
; run: own grid=128
; arg: in u32[128] range 5 3
; arg: out u32[128] range 5 3

target triple = "amdgcn-amd-amdhsa"

@first = addrspace(3) global [512 x i32] poison, align 16
@second = addrspace(3) global [512 x i32] poison, align 16
@third = addrspace(3) global [128 x i32] poison, align 16

; The first work-item of this wave.
define internal i32 @leader() alwaysinline {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %leader = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %id)
  ret i32 %leader
}

define internal void @meet() alwaysinline {
  fence syncscope("workgroup") release, !mmra !{!"amdgpu-synchronize-as", !"local"}
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire, !mmra !{!"amdgpu-synchronize-as", !"local"}
  ret void
}

; Gives out element `index` of the work-item 64 further on, and goes on counting past the last.
define internal void @show(ptr addrspace(3) %lds, i32 %stride, i32 %index, ptr addrspace(1) %out) alwaysinline {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %other = xor i32 %id, 64
  %start = mul i32 %other, %stride
  %at = add i32 %start, %index
  %from = getelementptr i32, ptr addrspace(3) %lds, i32 %at
  %value = load i32, ptr addrspace(3) %from
  %half = and i32 %id, 64
  %twice = shl i32 %half, 1
  %lap = mul i32 %twice, %stride
  %sum = add i32 %value, %lap
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %sum, ptr addrspace(1) %to
  ret void
}

define amdgpu_kernel void @narrow(ptr addrspace(1) %in, ptr addrspace(1) %bytes, ptr addrspace(1) %halves, ptr addrspace(1) %dwords) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %leader = call i32 @leader()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %next = getelementptr i32, ptr addrspace(1) %from, i32 1
  %a = getelementptr i32, ptr addrspace(3) @first, i32 %leader
  %b = getelementptr i32, ptr addrspace(3) @second, i32 %leader
  %c = getelementptr i32, ptr addrspace(3) @third, i32 %leader
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %from, ptr addrspace(3) %a, i32 1, i32 0, i32 0)
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %from, ptr addrspace(3) %b, i32 2, i32 4, i32 0)
  %beyond = getelementptr i32, ptr addrspace(1) %next, i32 1
  call void @llvm.amdgcn.load.to.lds.p1(ptr addrspace(1) %beyond, ptr addrspace(3) %c, i32 4, i32 0, i32 2)
  call void @meet()
  call void @show(ptr addrspace(3) @first, i32 1, i32 0, ptr addrspace(1) %bytes)
  call void @show(ptr addrspace(3) @second, i32 1, i32 1, ptr addrspace(1) %halves)
  call void @show(ptr addrspace(3) @third, i32 1, i32 0, ptr addrspace(1) %dwords)
  ret void
}

define amdgpu_kernel void @wide(ptr addrspace(1) %in, ptr addrspace(1) %fourth, ptr addrspace(1) %third) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %leader = call i32 @leader()
  %from = getelementptr <4 x i32>, ptr addrspace(1) %in, i32 %id
  %a = getelementptr <4 x i32>, ptr addrspace(3) @first, i32 %leader
  %b = getelementptr <4 x i32>, ptr addrspace(3) @second, i32 %leader
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %from, ptr addrspace(3) %a, i32 16, i32 0, i32 0)
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %from, ptr addrspace(3) %b, i32 12, i32 0, i32 0)
  call void @meet()
  call void @show(ptr addrspace(3) @first, i32 4, i32 3, ptr addrspace(1) %fourth)
  call void @show(ptr addrspace(3) @second, i32 4, i32 2, ptr addrspace(1) %third)
  ret void
}

define amdgpu_kernel void @own(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %leader = call i32 @leader()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %to = getelementptr i32, ptr addrspace(3) @third, i32 %leader
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %from, ptr addrspace(3) %to, i32 4, i32 0, i32 0)
  %own = getelementptr i32, ptr addrspace(3) @third, i32 %id
  %value = load i32, ptr addrspace(3) %own
  %result = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %value, ptr addrspace(1) %result
  ret void
}
