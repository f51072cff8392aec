; refuse: no kernel or shader
define internal i32 @identity(i32 %x) {
  ret i32 %x
}
