; One work-item sends "code %d\n" and 7 in the first packet, and traps if that was for standard error.

define amdgpu_kernel void @ask(i32 %service, i64 %stream) {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %argument = getelementptr i8, ptr addrspace(4) %hidden, i64 80
  %buffer = load ptr addrspace(1), ptr addrspace(4) %argument
  %header = load ptr addrspace(1), ptr addrspace(1) %buffer
  %payloads = getelementptr i8, ptr addrspace(1) %buffer, i64 8
  %slot = load ptr addrspace(1), ptr addrspace(1) %payloads
  ; The message begins, ends and has four qwords.
  %message = insertelement <5 x i64> <i64 131, i64 0, i64 u0x0A64252065646F63, i64 0, i64 7>, i64 %stream, i32 1
  store <5 x i64> %message, ptr addrspace(1) %slot, align 8
  %fields = insertelement <6 x i32> <i32 0, i32 0, i32 1, i32 0, i32 0, i32 1>, i32 %service, i32 4
  store <6 x i32> %fields, ptr addrspace(1) %header, align 8
  %ready = getelementptr i8, ptr addrspace(1) %buffer, i64 32
  %flag = getelementptr i8, ptr addrspace(1) %header, i64 20
  store atomic i64 65536, ptr addrspace(1) %ready release, align 8
  br label %wait
wait:
  %control = load atomic i32, ptr addrspace(1) %flag acquire, align 4
  %is.open = icmp ne i32 %control, 0
  br i1 %is.open, label %wait, label %answered
answered:
  %is.error = icmp ne i64 %stream, 0
  br i1 %is.error, label %fail, label %done
fail:
  call void @llvm.trap()
  unreachable
done:
  ret void
}
