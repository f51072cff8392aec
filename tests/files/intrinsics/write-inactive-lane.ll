; A write to a lane that waits on the other arm leaves that lane's values alone. One to an active lane arrives.
; run: write grid=40
; arg: out u32[40] 7 99 7*31 98 7*4 48 49
; arg: u32 7
; arg: u32 39

define amdgpu_kernel void @write(ptr addrspace(1) %out, i32 %old, i32 %far) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %is.early = icmp ult i32 %id, 38
  br i1 %is.early, label %early, label %late
early:
  %is.second = icmp uge i32 %id, 32
  %near = sub i32 %far, 38
  %a = call i32 @llvm.amdgcn.writelane(i32 99, i32 %near, i32 %old)
  %b = call i32 @llvm.amdgcn.writelane(i32 97, i32 %far, i32 %old)
  %c = call i32 @llvm.amdgcn.writelane(i32 96, i32 38, i32 %b)
  %d = call i32 @llvm.amdgcn.writelane(i32 98, i32 33, i32 %c)
  %own = select i1 %is.second, i32 %d, i32 %a
  store i32 %own, ptr addrspace(1) %at
  br label %done
late:
  %other = add i32 %id, 10
  store volatile i32 %other, ptr addrspace(1) %at
  br label %done
done:
  ret void
}

; Here the result would get the register in which the other arm has its id.
; run: shared grid=4
; arg: out u32[4] 7 7 12 13
; arg: u32 7
define amdgpu_kernel void @shared(ptr addrspace(1) %out, i32 %old) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %is.early = icmp ult i32 %id, 2
  br i1 %is.early, label %early, label %late
early:
  %own = call i32 @llvm.amdgcn.writelane(i32 99, i32 3, i32 %old)
  store i32 %own, ptr addrspace(1) %at
  br label %done
late:
  %other = add i32 %id, 10
  store volatile i32 %other, ptr addrspace(1) %at
  br label %done
done:
  ret void
}
