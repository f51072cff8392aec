; Free, named and kept AGPRs. The two tuples change places on each trip, which takes swaps.
; targets: gfx908 gfx90a gfx942
; run: k grid=2
; arg: inout u32[8] range 1 1 -> 3 4 1 2 7 8 5 6
; arg: out u32[2] 47 48
; arg: u32 4
define amdgpu_kernel void @k(ptr addrspace(1) %pairs, ptr addrspace(1) %out, i32 %trips) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  call void asm sideeffect "v_accvgpr_write_b32 a3, $0", "v,~{a3}"(i32 %lane)
  %x.at = getelementptr [2 x <2 x i32>], ptr addrspace(1) %pairs, i32 %lane, i32 0
  %y.at = getelementptr [2 x <2 x i32>], ptr addrspace(1) %pairs, i32 %lane, i32 1
  %x0 = load <2 x i32>, ptr addrspace(1) %x.at
  %y0 = load <2 x i32>, ptr addrspace(1) %y.at
  br label %loop
loop:
  %trip = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = phi <2 x i32> [ %x0, %entry ], [ %y1, %loop ]
  %y = phi <2 x i32> [ %y0, %entry ], [ %x1, %loop ]
  %x1 = call <2 x i32> asm sideeffect "v_accvgpr_write_b32 a0, 0", "=a,0,~{a0}"(<2 x i32> %x)
  %y1 = call <2 x i32> asm sideeffect "s_nop 0", "=a,0"(<2 x i32> %y)
  %next = add i32 %trip, 1
  %again = icmp ult i32 %next, %trips
  br i1 %again, label %loop, label %done
done:
  store <2 x i32> %x1, ptr addrspace(1) %x.at
  store <2 x i32> %y1, ptr addrspace(1) %y.at
  %five = call i32 asm "v_accvgpr_write_b32 $0, 5", "={a1}"()
  %sum = call i32 asm sideeffect "v_accvgpr_read_b32 $0, a3\0Av_accvgpr_read_b32 v1, a2\0Av_add3_u32 $0, $0, v1, $2", "=&v,{a2},v,~{a3},~{v1}"(i32 42, i32 %five)
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %sum, ptr addrspace(1) %at
  ret void
}
