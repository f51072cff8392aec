; Each kind of value crosses a call that stays, in both directions.
; expect: gfx1030 has at least 7 "s_swappc"
; options: max-vgprs=48 max-sgprs=56
; run: narrow grid=2
; arg: in i32[2] -3 0x12345
; arg: out i32[12] -3 253 1 65533 0xfffffe 0 69 69 0 9029 0x12346 0
; run: wide grid=1
; arg: in u16[6] 1 2 3 4 5 0xffff
; arg: out u16[12] 3 2 1 _ 2 2 3 4 5 0xffff 0x0301 0x0402

define internal { i32, i32, i32, i32 } @extend(i8 signext %s, i8 zeroext %z, i1 zeroext %b, i16 %h) noinline {
  %ws = sext i8 %s to i32
  %wz = zext i8 %z to i32
  %wb = zext i1 %b to i32
  %wh = zext i16 %h to i32
  %r0 = insertvalue { i32, i32, i32, i32 } poison, i32 %ws, 0
  %r1 = insertvalue { i32, i32, i32, i32 } %r0, i32 %wz, 1
  %r2 = insertvalue { i32, i32, i32, i32 } %r1, i32 %wb, 2
  %r3 = insertvalue { i32, i32, i32, i32 } %r2, i32 %wh, 3
  ret { i32, i32, i32, i32 } %r3
}

define internal signext i24 @next24(i24 signext %x) noinline {
  %y = add i24 %x, 1
  ret i24 %y
}

define internal i1 @is_even(i48 signext %x) noinline {
  %low = trunc i48 %x to i1
  %even = xor i1 %low, true
  ret i1 %even
}

define amdgpu_kernel void @narrow(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %x = load i32, ptr addrspace(1) %from
  %byte = trunc i32 %x to i8
  %short = trunc i32 %x to i16
  %negative = icmp slt i32 %x, 0
  %four = call { i32, i32, i32, i32 } @extend(i8 signext %byte, i8 zeroext %byte, i1 zeroext %negative, i16 %short)
  %to = getelementptr [6 x i32], ptr addrspace(1) %out, i32 %id
  store { i32, i32, i32, i32 } %four, ptr addrspace(1) %to
  %x24 = trunc i32 %x to i24
  %y24 = call signext i24 @next24(i24 signext %x24)
  %y = zext i24 %y24 to i32
  %fifth = getelementptr i32, ptr addrspace(1) %to, i32 4
  store i32 %y, ptr addrspace(1) %fifth
  %x48 = sext i32 %x to i48
  %even = call i1 @is_even(i48 signext %x48)
  %e = zext i1 %even to i32
  %sixth = getelementptr i32, ptr addrspace(1) %to, i32 5
  store i32 %e, ptr addrspace(1) %sixth
  ret void
}

define internal <3 x bfloat> @reverse(<3 x bfloat> %v) noinline {
  %r = shufflevector <3 x bfloat> %v, <3 x bfloat> poison, <3 x i32> <i32 2, i32 1, i32 0>
  ret <3 x bfloat> %r
}

define internal i96 @next96(i96 %x, i32 inreg %step) noinline {
  %wide = zext i32 %step to i96
  %y = add i96 %x, %wide
  ret i96 %y
}

define internal <4 x i8> @bytes(<4 x i16> %v) noinline {
  %b = trunc <4 x i16> %v to <4 x i8>
  ret <4 x i8> %b
}

define internal fastcc <4 x i8> @interleave(<4 x i8> %v) noinline {
  %r = shufflevector <4 x i8> %v, <4 x i8> poison, <4 x i32> <i32 0, i32 2, i32 1, i32 3>
  ret <4 x i8> %r
}

define amdgpu_kernel void @wide(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %three = load <3 x bfloat>, ptr addrspace(1) %in
  %reversed = call <3 x bfloat> @reverse(<3 x bfloat> %three)
  store <3 x bfloat> %reversed, ptr addrspace(1) %out
  %x = load i96, ptr addrspace(1) %in
  %y = call i96 @next96(i96 %x, i32 inreg 1)
  %second = getelementptr i8, ptr addrspace(1) %out, i32 8
  store i96 %y, ptr addrspace(1) %second
  %four = load <4 x i16>, ptr addrspace(1) %in
  %b = call <4 x i8> @bytes(<4 x i16> %four)
  %c = call fastcc <4 x i8> @interleave(<4 x i8> %b)
  %third = getelementptr i8, ptr addrspace(1) %out, i32 20
  store <4 x i8> %c, ptr addrspace(1) %third
  ret void
}
