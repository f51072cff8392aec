; Each level calls the next five times, and a shader inlines them all, which would make two million stores.
; refuse: exceeds the limit of 1000000 instructions that inlining may add
; targets: gfx1030
define amdgpu_cs void @k() {
  call void @f0()
  ret void
}
define internal void @f0() {
  call void @f1() call void @f1() call void @f1() call void @f1() call void @f1()
  ret void
}
define internal void @f1() {
  call void @f2() call void @f2() call void @f2() call void @f2() call void @f2()
  ret void
}
define internal void @f2() {
  call void @f3() call void @f3() call void @f3() call void @f3() call void @f3()
  ret void
}
define internal void @f3() {
  call void @f4() call void @f4() call void @f4() call void @f4() call void @f4()
  ret void
}
define internal void @f4() {
  call void @f5() call void @f5() call void @f5() call void @f5() call void @f5()
  ret void
}
define internal void @f5() {
  call void @f6() call void @f6() call void @f6() call void @f6() call void @f6()
  ret void
}
define internal void @f6() {
  call void @f7() call void @f7() call void @f7() call void @f7() call void @f7()
  ret void
}
define internal void @f7() {
  call void @f8() call void @f8() call void @f8() call void @f8() call void @f8()
  ret void
}
define internal void @f8() {
  call void @f9() call void @f9() call void @f9() call void @f9() call void @f9()
  ret void
}
define internal void @f9() {
  store volatile i32 0, ptr addrspace(3) null
  ret void
}
