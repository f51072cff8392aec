; refuse: no kernel or shader
define i32 @identity(i32 %x) {
  ret i32 %x
}
