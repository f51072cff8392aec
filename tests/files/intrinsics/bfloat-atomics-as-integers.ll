; The older intrinsics take a pair of `bfloat` as integers.
; expect: gfx942 gfx1201 has 1 "ds_pk_add_bf16"
define amdgpu_kernel void @add(ptr addrspace(3) %sum, <2 x i16> %term) {
  %old = call <2 x i16> @llvm.amdgcn.ds.fadd.v2bf16(ptr addrspace(3) %sum, <2 x i16> %term)
  ret void
}
