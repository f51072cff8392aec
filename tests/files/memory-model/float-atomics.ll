; Which float atomics are instructions. gfx908's give no result, and from gfx942 on they need no promise within the device.
; expect: gfx908 has 1 "global_atomic_add_f32"
; expect: gfx908 has 1 "global_atomic_pk_add_f16"
; expect: gfx90a has 2 "global_atomic_add_f32"
; expect: gfx90a gfx942 has 1 "global_atomic_add_f64"
; expect: gfx90a gfx942 has 1 "global_atomic_max_f64"
; expect: gfx942 has 3 "global_atomic_add_f32"
; expect: gfx942 gfx1201 has 1 "global_atomic_pk_add_bf16"
; expect: gfx942 has 1 "global_atomic_cmpswap"
; run: sums grid=64
; arg: inout f32[4] 1 2 3 4 -> 65 66 67 68
; arg: out f32[64] any
; arg: inout f64[2] 0.5 7 -> 128.5 63
; arg: inout u16[4] 0x3c00 0 0x3f80 0x4380 -> 0x5410 0x5800 0x4282 0x4380

target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @sums(ptr addrspace(1) %singles, ptr addrspace(1) %seen, ptr addrspace(1) %doubles, ptr addrspace(1) %pairs) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %used = getelementptr float, ptr addrspace(1) %singles, i32 1
  %fine = getelementptr float, ptr addrspace(1) %singles, i32 2
  %remote = getelementptr float, ptr addrspace(1) %singles, i32 3
  %a = atomicrmw fadd ptr addrspace(1) %singles, float 1.0 monotonic, !amdgpu.no.fine.grained.memory !{}, !amdgpu.ignore.denormal.mode !{}
  %b = atomicrmw fadd ptr addrspace(1) %used, float 1.0 monotonic, !amdgpu.no.fine.grained.memory !{}, !amdgpu.ignore.denormal.mode !{}
  %c = atomicrmw fadd ptr addrspace(1) %fine, float 1.0 syncscope("agent") monotonic
  %d = atomicrmw fadd ptr addrspace(1) %remote, float 1.0 monotonic
  %own = getelementptr float, ptr addrspace(1) %seen, i32 %id
  store float %b, ptr addrspace(1) %own

  %number = uitofp i32 %id to double
  %greatest = getelementptr double, ptr addrspace(1) %doubles, i32 1
  %e = atomicrmw fadd ptr addrspace(1) %doubles, double 2.0 monotonic, !amdgpu.no.fine.grained.memory !{}
  %f = atomicrmw fmax ptr addrspace(1) %greatest, double %number monotonic, !amdgpu.no.fine.grained.memory !{}

  ; 256 + 1 is a tie among bfloats, and stays 256.
  %bfloats = getelementptr i32, ptr addrspace(1) %pairs, i32 1
  %g = atomicrmw fadd ptr addrspace(1) %pairs, <2 x half> <half 1.0, half 2.0> monotonic, !amdgpu.no.fine.grained.memory !{}
  %h = atomicrmw fadd ptr addrspace(1) %bfloats, <2 x bfloat> <bfloat 1.0, bfloat 1.0> monotonic, !amdgpu.no.fine.grained.memory !{}
  ret void
}
