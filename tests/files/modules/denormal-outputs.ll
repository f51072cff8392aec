; A mode that flushes only outputs still reads denormal operands, also where they are constants.
; run: k
; arg: out f32[3] 2.350988701644575e-38 0 2.350988701644575e-38
; arg: f32 5.877471754111438e-39
define amdgpu_kernel void @k(ptr addrspace(1) %out, float %tiny) denormal_fpenv(float: preservesign|ieee) {
  %a = insertelement <3 x float> splat (float f0x00400000), float %tiny, i32 0
  %b = insertelement <3 x float> %a, float %tiny, i32 1
  %r = fmul <3 x float> %b, <float 4.0, float 1.0, float 4.0>
  store <3 x float> %r, ptr addrspace(1) %out, align 4
  ret void
}
