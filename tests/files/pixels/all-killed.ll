; Under some coverages every lane is killed. A descriptor is then loaded through an address that comes from a VGPR,
; which no lane would have written.
; pixels: main

define amdgpu_ps void @main(i32 inreg %table, ptr addrspace(1) inreg %out, ptr addrspace(4) inreg %in,
    i32 inreg %primitive, float %x, float %y, i32 %pixel) "InitialPSInputAddr"="7" {
entry:
  %keep = icmp ult i32 %pixel, 3
  call void @llvm.amdgcn.kill(i1 %keep)
  %small = fcmp olt float %x, 2.0
  %choice = zext i1 %small to i32
  %index = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %choice)
  %pointers = getelementptr i8, ptr addrspace(4) %in, i32 80
  %pointer.at = getelementptr ptr addrspace(4), ptr addrspace(4) %pointers, i32 %index
  %pointer = load ptr addrspace(4), ptr addrspace(4) %pointer.at
  %chosen = load <8 x i32>, ptr addrspace(4) %pointer
  %texel = call float @llvm.amdgcn.image.load.2d.f32.i32(i32 1, i32 %pixel, i32 1, <8 x i32> %chosen, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %texel, float poison, float poison, float poison, i1 true, i1 true)
  ret void
}
