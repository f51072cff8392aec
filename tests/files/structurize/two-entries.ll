; A cycle that even lanes enter at one block and odd lanes at the other. It gets one header that dispatches.
; golden: gfx1030 after structurize
; run: two_entries grid=7
; arg: out u32[7] 14 14 14 14 22 22 14

define amdgpu_kernel void @two_entries(ptr addrspace(1) %out) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %is.odd = trunc i32 %lane to i1
  br i1 %is.odd, label %double, label %increase

increase:
  %a = phi i32 [ %lane, %entry ], [ %doubled, %double ]
  %increased = add i32 %a, 1
  br label %double

double:
  %b = phi i32 [ %lane, %entry ], [ %increased, %increase ]
  %doubled = shl i32 %b, 1
  %is.small = icmp ult i32 %doubled, 12
  br i1 %is.small, label %increase, label %end

end:
  %at = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %lane
  store i32 %doubled, ptr addrspace(1) %at
  ret void
}
