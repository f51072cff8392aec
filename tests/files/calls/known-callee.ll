; A caller keeps values in the registers that a known callee leaves alone, and needs no stack for a callee that has none.
; golden: gfx900 gfx1201
; expect: all has at most 4 vgprs
; expect: all has no scratch_bytes
; run: twice grid=3
; arg: out u32[3] 0 2 18

define internal i32 @square(i32 %x) noinline {
  %square = mul i32 %x, %x
  ret i32 %square
}

define amdgpu_kernel void @twice(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %second = call i32 @square(i32 %id)
  %fourth = call i32 @square(i32 %second)
  %sum = add i32 %fourth, %id
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %sum, ptr addrspace(1) %to
  ret void
}
