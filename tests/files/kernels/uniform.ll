; Work that is the same in all lanes stays on the scalar unit, loop included.
; golden: gfx1030
; expect: gfx900 gfx1030 gfx1201 has no "exec"
; expect: gfx900 gfx1030 gfx1201 has no "global_load"
; run: checksum grid=5
; arg: in u32[6] 3 1 4 1 5 9
; arg: u32 6
; arg: out u32[1] 86931263

define amdgpu_kernel void @checksum(ptr addrspace(4) %words, i32 %count, ptr addrspace(1) %out) {
entry:
  br label %loop

loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %hash = phi i32 [ 0, %entry ], [ %mixed, %loop ]
  %at = getelementptr inbounds i32, ptr addrspace(4) %words, i32 %i
  %word = load i32, ptr addrspace(4) %at
  %scaled = mul i32 %hash, 31
  %mixed = add i32 %scaled, %word
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, %count
  br i1 %more, label %loop, label %end

end:
  store i32 %mixed, ptr addrspace(1) %out
  ret void
}
