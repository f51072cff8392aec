; The caller keeps more values than there are saved registers, and only some lanes call. The callee overwrites registers
; of both kinds, saved ones too, and computes in the lanes that did not call.
;
; run: k grid=70
; arg: in u32[4480] range 0 1
; arg: out u32[4480] range 0 1
; arg: out u32[32] range 0 1
; arg: out u32[70] repeat 0 64

declare i32 @overwrite(i32)

define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out, ptr addrspace(1) %scalars, ptr addrspace(1) %results) #0 {
start:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %result = call i32 @keep(ptr addrspace(1) %in, ptr addrspace(1) %out, ptr addrspace(1) %scalars, i32 %id)
  %to = getelementptr i32, ptr addrspace(1) %results, i32 %id
  store i32 %result, ptr addrspace(1) %to
  ret void
}

define i32 @keep(ptr addrspace(1) %in, ptr addrspace(1) %out, ptr addrspace(1) %scalars, i32 %id) noinline #0 {
start:
  %from = getelementptr <64 x i32>, ptr addrspace(1) %in, i32 %id
  %vector = load volatile <64 x i32>, ptr addrspace(1) %from, align 4
  %low = call <16 x i32> asm sideeffect "", "=s,0"(<16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>)
  %high = call <16 x i32> asm sideeffect "", "=s,0"(<16 x i32> <i32 16, i32 17, i32 18, i32 19, i32 20, i32 21, i32 22, i32 23, i32 24, i32 25, i32 26, i32 27, i32 28, i32 29, i32 30, i32 31>)
  %is_odd = trunc i32 %id to i1
  br i1 %is_odd, label %calls, label %end

calls:
  %returned = call i32 @overwrite(i32 64)
  br label %end

end:
  %result = phi i32 [0, %start], [%returned, %calls]
  %to = getelementptr <64 x i32>, ptr addrspace(1) %out, i32 %id
  store <64 x i32> %vector, ptr addrspace(1) %to, align 4
  store <16 x i32> %low, ptr addrspace(1) %scalars, align 4
  %later = getelementptr <16 x i32>, ptr addrspace(1) %scalars, i32 1
  store <16 x i32> %high, ptr addrspace(1) %later, align 4
  ret i32 %result
}

attributes #0 = { "amdgpu-flat-work-group-size"="1,128" }

; second half

define void @leaf() noinline #0 {
  call void asm sideeffect "v_mov_b32 v0, -1\0Av_mov_b32 v32, -1\0Av_mov_b32 v39, -1\0Av_mov_b32 v40, -1\0Av_mov_b32 v47, -1\0Av_mov_b32 v48, -1\0Av_mov_b32 v63, -1", "~{v0},~{v32},~{v39},~{v40},~{v47},~{v48},~{v63}"()
  call void asm sideeffect "s_mov_b64 s[34:35], -1\0As_mov_b64 s[48:49], -1\0As_mov_b64 s[54:55], -1\0As_mov_b64 s[64:65], -1", "~{s[34:35]},~{s[48:49]},~{s[54:55]},~{s[64:65]}"()
  ret void
}

define i32 @overwrite(i32 %x) #0 {
  %everywhere = call i32 @llvm.amdgcn.set.inactive.i32(i32 %x, i32 0)
  %neighbour = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %everywhere, i32 177, i32 15, i32 15, i1 false)
  %both = add i32 %everywhere, %neighbour
  %sum = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %both)
  call void @leaf()
  call void asm sideeffect "s_mov_b64 s[36:37], -1\0As_mov_b64 s[40:41], -1\0As_mov_b64 s[70:71], -1\0As_mov_b64 s[80:81], -1", "~{s[36:37]},~{s[40:41]},~{s[70:71]},~{s[80:81]}"()
  call void asm sideeffect "v_mov_b32 v41, -1\0Av_mov_b32 v57, -1\0Av_mov_b32 v72, -1", "~{v41},~{v57},~{v72}"()
  ret i32 %sum
}

attributes #0 = { "amdgpu-flat-work-group-size"="1,128" }
