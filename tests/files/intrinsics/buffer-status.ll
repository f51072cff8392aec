; A load with a fault status gives its data, and 0 for memory that is resident.
; expect: gfx700 gfx803 gfx900 gfx908 gfx1010 gfx1030 gfx1100 gfx1201 has 3 "tfe"
; targets: gfx700 gfx803 gfx900 gfx908 gfx1010 gfx1030 gfx1030:wave64 gfx1100 gfx1201 gfx1201:wave64
; run: k grid=2
; arg: in u32[4] 0x80018002 2 3 4
; arg: out u32[12] 0x8002 0 0x80018002 2 0 0 2 0 2 3 0 0

define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %offset = shl i32 %id, 2
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i32 16, i32 822243328)
  %short = call {i16, i32} @llvm.amdgcn.raw.ptr.buffer.load.sl_i16i32s(ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  %pair = call {<2 x i32>, i32} @llvm.amdgcn.raw.ptr.buffer.load.sl_v2i32i32s(ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  %texel = call {float, i32} @llvm.amdgcn.raw.ptr.buffer.load.format.sl_f32i32s(ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  %narrow = extractvalue {i16, i32} %short, 0
  %wide = zext i16 %narrow to i32
  %short.status = extractvalue {i16, i32} %short, 1
  %words = extractvalue {<2 x i32>, i32} %pair, 0
  %pair.status = extractvalue {<2 x i32>, i32} %pair, 1
  %texel.status = extractvalue {float, i32} %texel, 1
  %r0 = insertvalue <{i32, i32, <2 x i32>, i32, i32}> poison, i32 %wide, 0
  %r1 = insertvalue <{i32, i32, <2 x i32>, i32, i32}> %r0, i32 %short.status, 1
  %r2 = insertvalue <{i32, i32, <2 x i32>, i32, i32}> %r1, <2 x i32> %words, 2
  %r3 = insertvalue <{i32, i32, <2 x i32>, i32, i32}> %r2, i32 %pair.status, 3
  %r4 = insertvalue <{i32, i32, <2 x i32>, i32, i32}> %r3, i32 %texel.status, 4
  %to = getelementptr [6 x i32], ptr addrspace(1) %out, i32 %id
  store <{i32, i32, <2 x i32>, i32, i32}> %r4, ptr addrspace(1) %to, align 4
  ret void
}
