; The ray and the stack's word stay in their registers round the loop, and the children go to the stack as they are.
; golden: gfx1201
; expect: gfx1201 gfx1201:wave64 has no "v_mov_b32"
; expect: gfx1201 has no "v_dual_mov_b32"
; expect: gfx1201 has 1 "s_wait_bvhcnt"
; resume: gfx1201
; refuse: has no `image_bvh8_intersect_ray`
; targets: gfx1030 gfx1100
target triple = "amdgcn-amd-amdpal"

define amdgpu_cs void @walk(<4 x i32> inreg %bvh, i64 %base, float %extent, i32 %masks, <3 x float> %from,
                            <3 x float> %towards, i32 %root, i32 %empty, i32 %none, ptr addrspace(1) %out) {
entry:
  %mask = trunc i32 %masks to i8
  br label %visit
visit:
  %origin = phi <3 x float> [ %from, %entry ], [ %new_origin, %visit ]
  %direction = phi <3 x float> [ %towards, %entry ], [ %new_direction, %visit ]
  %node = phi i32 [ %root, %entry ], [ %next, %visit ]
  %word = phi i32 [ %empty, %entry ], [ %new_word, %visit ]
  %all = call {<10 x i32>, <3 x float>, <3 x float>} @llvm.amdgcn.image.bvh8.intersect.ray(i64 %base, float %extent,
      i8 %mask, <3 x float> %origin, <3 x float> %direction, i32 %node, <4 x i32> %bvh)
  %results = extractvalue {<10 x i32>, <3 x float>, <3 x float>} %all, 0
  %new_origin = extractvalue {<10 x i32>, <3 x float>, <3 x float>} %all, 1
  %new_direction = extractvalue {<10 x i32>, <3 x float>, <3 x float>} %all, 2
  %children = shufflevector <10 x i32> %results, <10 x i32> poison,
      <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>
  %both = call {i32, i32} @llvm.amdgcn.ds.bvh.stack.push8.pop1.rtn(i32 %word, i32 %none, <8 x i32> %children, i32 16)
  %next = extractvalue {i32, i32} %both, 0
  %new_word = extractvalue {i32, i32} %both, 1
  %is_done = icmp eq i32 %next, -2
  br i1 %is_done, label %done, label %visit
done:
  store <3 x float> %new_origin, ptr addrspace(1) %out
  ret void
}
