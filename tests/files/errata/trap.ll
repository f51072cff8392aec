; An abort passes the queue's address in s[0:1] on gfx803. Where `s_trap 2` can be a no-op, the wave then raises
; the interrupt itself, and halts.
; golden: gfx803 gfx1100
; resume: gfx803 gfx1100
; expect: gfx803 has 1 "s_mov_b64 s[0:1], s[4:5]"
; expect: gfx1100 gfx1101 gfx1102 gfx1103 gfx1100:wave64 has 1 "MSG_INTERRUPT"
; expect: gfx1100 gfx1101 gfx1102 gfx1103 gfx1100:wave64 has 1 "s_sethalt 5"
; expect: gfx900 gfx1030 gfx1150 gfx1201 has no "s_sethalt"
; run: k grid=1
; arg: inout u32[1] 7 -> 1
target triple = "amdgcn-amd-amdhsa"
declare void @llvm.trap()
define amdgpu_kernel void @k(ptr addrspace(1) %p) {
  %v = load volatile i32, ptr addrspace(1) %p
  %bad = icmp eq i32 %v, 0
  br i1 %bad, label %abort, label %go
abort:
  call void @llvm.trap()
  unreachable
go:
  store i32 1, ptr addrspace(1) %p
  ret void
}
