; The shader's registers would not tell of the export.
; refuse: `export` is not supported in a function that is not inlined
define internal amdgpu_gfx void @f(float %x, i1 %again) {
entry:
  br i1 %again, label %more, label %done
more:
  call amdgpu_gfx void @f(float %x, i1 false)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %x, float %x, float %x, float %x, i1 true, i1 true)
  br label %done
done:
  ret void
}

define amdgpu_ps void @ps(float %u) {
  call amdgpu_gfx void @f(float %u, i1 true)
  ret void
}
