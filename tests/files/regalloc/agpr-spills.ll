; Spills go to AGPRs before scratch. Each lane takes its own arm of the branch, while the other's values wait.
; targets: gfx908 gfx90a gfx942
; options: max-vgprs=88
; expect: gfx908 gfx90a gfx942 has no scratch_bytes
; expect: gfx908 gfx90a gfx942 has at least 1 agprs
; run: k grid=2
; arg: inout u32[128] range 0 1 -> range 1 1
; arg: inout u32[16] range 0 1 -> 0 3 6 9 12 15 18 21 3 4 5 6 7 8 9 10
define amdgpu_kernel void @k(ptr addrspace(1) %data, ptr addrspace(1) %more) "amdgpu-agpr-alloc"="56" {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <64 x i32>, ptr addrspace(1) %data, i32 %lane
  %other = getelementptr <8 x i32>, ptr addrspace(1) %more, i32 %lane
  %old = load <64 x i32>, ptr addrspace(1) %at
  store volatile <64 x i32> zeroinitializer, ptr addrspace(1) %at
  %is.first = icmp eq i32 %lane, 0
  br i1 %is.first, label %first, label %second
first:
  %x = load volatile <8 x i32>, ptr addrspace(1) %other
  %tripled = mul <8 x i32> %x, splat (i32 3)
  store volatile <8 x i32> %tripled, ptr addrspace(1) %other
  br label %done
second:
  %y = load volatile <8 x i32>, ptr addrspace(1) %other
  %lessened = sub <8 x i32> %y, splat (i32 5)
  store <8 x i32> %lessened, ptr addrspace(1) %other
  br label %done
done:
  %new = add <64 x i32> %old, splat (i32 1)
  store <64 x i32> %new, ptr addrspace(1) %at
  ret void
}
