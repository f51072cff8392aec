; Each workgroup stores a number, and copies another's after the barrier. Only the first %present take part.

define amdgpu_kernel void @mirror(ptr addrspace(1) %out, i32 %groups, i32 %present) {
  %id = call i32 @llvm.amdgcn.workgroup.id.x()
  %takes.part = icmp ult i32 %id, %present
  br i1 %takes.part, label %meet, label %done
meet:
  %own = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %number = add i32 %id, 10
  store i32 %number, ptr addrspace(1) %own
  fence syncscope("agent") release
  %last = sub i32 %groups, 1
  call void @llvm.amdgcn.ds.gws.barrier(i32 %last, i32 0)
  %other = sub i32 %last, %id
  %from = getelementptr i32, ptr addrspace(1) %out, i32 %other
  %to = getelementptr i32, ptr addrspace(1) %own, i32 %groups
  %copy = load i32, ptr addrspace(1) %from
  store i32 %copy, ptr addrspace(1) %to
  br label %done
done:
  ret void
}
