; Lanes leave the loop on different trips. The counter is uniform inside it, and divergent after it.
; golden: gfx900 gfx1030
; run: collatz grid=12
; arg: out u32[12] 0 1 7 2 5 8 16 3 19 6 14 9

define amdgpu_kernel void @collatz(ptr addrspace(1) %out) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %start = add i32 %lane, 1
  br label %head

head:
  %n = phi i32 [ %start, %entry ], [ %n.next, %latch ]
  %steps = phi i32 [ 0, %entry ], [ %steps.next, %latch ]
  %done = icmp eq i32 %n, 1
  br i1 %done, label %end, label %step

step:
  %is.odd = trunc i32 %n to i1
  br i1 %is.odd, label %odd, label %even

odd:
  %triple = mul i32 %n, 3
  %grown = add i32 %triple, 1
  br label %latch

even:
  %halved = lshr i32 %n, 1
  br label %latch

latch:
  %n.next = phi i32 [ %grown, %odd ], [ %halved, %even ]
  %steps.next = add i32 %steps, 1
  br label %head

end:
  %at = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %lane
  store i32 %steps, ptr addrspace(1) %at
  ret void
}
