; A kernel whose groups have several waves gets LDS, so that they cannot outnumber the barriers.
; expect: gfx703 gfx704 gfx705 has 4096 lds_bytes
; expect: gfx700 gfx803 has no lds_bytes
define amdgpu_kernel void @two_waves() "amdgpu-flat-work-group-size"="1,128" {
  call void @llvm.amdgcn.s.barrier()
  ret void
}

define amdgpu_kernel void @one_wave() "amdgpu-flat-work-group-size"="1,64" {
  ret void
}
