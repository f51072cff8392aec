; Constants meet after a uniform branch and stay uniform; after a divergent one they do not. The counter of a loop
; that lanes leave at different times is uniform inside it and divergent after it.
; golden: gfx1030 after structurize
; golden: gfx1030 after dag
; golden: gfx900 gfx1030
; run: joins grid=4
; arg: out u32[4] 310 311 322 323
; arg: u32 1

@sink = addrspace(3) global i32 poison

define amdgpu_kernel void @joins(ptr addrspace(1) %out, i32 %flag) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %is.set = icmp ne i32 %flag, 0
  br i1 %is.set, label %set, label %uniform.join

set:
  store volatile i32 1, ptr addrspace(3) @sink
  br label %uniform.join

uniform.join:
  %hundreds = phi i32 [ 300, %set ], [ 400, %entry ]
  %is.low = icmp ult i32 %lane, 2
  br i1 %is.low, label %low, label %divergent.join

low:
  store volatile i32 2, ptr addrspace(3) @sink
  br label %divergent.join

divergent.join:
  %tens = phi i32 [ 10, %low ], [ 20, %uniform.join ]
  br label %count

count:
  %units = phi i32 [ 0, %divergent.join ], [ %next, %count ]
  %next = add i32 %units, 1
  %done = icmp eq i32 %units, %lane
  br i1 %done, label %end, label %count

end:
  %partial = add i32 %hundreds, %tens
  %sum = add i32 %partial, %units
  %at = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %lane
  store i32 %sum, ptr addrspace(1) %at
  ret void
}
