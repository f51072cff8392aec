; Ids in three dimensions, and arguments of several sizes and alignments, arrive where each generation puts them.
; golden: gfx900 gfx1100 gfx1201
; run: ids grid=2,4,4 group=2,2,2
; arg: u8 200
; arg: out u32[32] range 0 1
; arg: i16 -300
; arg: u64 0x6400000000

define amdgpu_kernel void @ids(i8 %byte, ptr addrspace(1) %out, i16 %short, i64 %long) {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %z = call i32 @llvm.amdgcn.workitem.id.z()
  %group.y = call i32 @llvm.amdgcn.workgroup.id.y()
  %group.z = call i32 @llvm.amdgcn.workgroup.id.z()
  %bit1 = shl i32 %y, 1
  %bit2 = shl i32 %z, 2
  %bit3 = shl i32 %group.y, 3
  %bit4 = shl i32 %group.z, 4
  %low = or i32 %x, %bit1
  %own = or i32 %low, %bit2
  %group = or i32 %bit3, %bit4
  %index = or i32 %own, %group

  %from.byte = zext i8 %byte to i32
  %from.short = sext i16 %short to i32
  %high = lshr i64 %long, 32
  %from.long = trunc i64 %high to i32
  %partial = add i32 %from.byte, %from.short
  %zero = add i32 %partial, %from.long
  %value = add i32 %index, %zero
  %at = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %index
  store i32 %value, ptr addrspace(1) %at
  ret void
}
