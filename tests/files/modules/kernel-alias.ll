; A kernel is launched under the name of each alias, which is how Zig exports one.
; run: count grid=4
; arg: out u32[4] 0 1 2 3
; run: again grid=4
; arg: out u32[4] 0 1 2 3
target triple = "amdgcn-amd-amdhsa"
@count = alias void (ptr addrspace(1)), ptr @file.count
@again = weak alias void (ptr addrspace(1)), ptr @count

define private amdgpu_kernel void @file.count(ptr addrspace(1) %out) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(1) %out, i32 %t
  store i32 %t, ptr addrspace(1) %p
  ret void
}
