; The lane's number fills only the low half of a 64-bit value. Legalising splits it, the high half turns out to be
; uniform, and so do its users: the multiply moves to the scalar unit.
; golden: gfx1030 after dag
; golden: gfx1030 after legalize
; golden: gfx900 gfx1030
; expect: gfx1030 has no "v_mul_lo_u32"
; run: halves grid=3
; arg: out u32[3] 1001 1000 1003
; arg: u64 0x700000001

define amdgpu_kernel void @halves(ptr addrspace(1) %out, i64 %key) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %wide = zext i32 %lane to i64
  %mixed = xor i64 %wide, %key
  %pair = bitcast i64 %mixed to <2 x i32>
  %low = extractelement <2 x i32> %pair, i32 0
  %high = extractelement <2 x i32> %pair, i32 1
  %scaled = mul i32 %high, 143
  %base = sub i32 %scaled, 1
  %sum = add i32 %base, %low
  %at = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %lane
  store i32 %sum, ptr addrspace(1) %at
  ret void
}
