; A kernel with debug information, as `clang -g -gembed-source` writes it, cut down to what gives lines.

define internal float @scale(float %x) !dbg !3 {
  %result = fmul float %x, 0.5, !dbg !5
  ret float %result, !dbg !5
}

define amdgpu_kernel void @halve(ptr addrspace(1) %y) !dbg !4 {
  %id = call i32 @llvm.amdgcn.workitem.id.x(), !dbg !6
  %at = getelementptr float, ptr addrspace(1) %y, i32 %id, !dbg !6
  %old = load float, ptr addrspace(1) %at, !dbg !6
  %new = call float @scale(float %old), !dbg !7
  store float %new, ptr addrspace(1) %at, !dbg !8
  ret void, !dbg !8
}

declare i32 @llvm.amdgcn.workitem.id.x()

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!9}

!0 = distinct !DICompileUnit(language: DW_LANG_OpenCL, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "halve.cl", directory: "", source: "static float scale(float x) {\0A    return x * 0.5f;\0A}\0Akernel void halve(global float *y) {\0A    float old = y[get_local_id(0)];\0A    y[get_local_id(0)] = scale(old);\0A}\0A")
!2 = !DISubroutineType(types: !{})
!3 = distinct !DISubprogram(name: "scale", file: !1, line: 1, type: !2, spFlags: DISPFlagDefinition, unit: !0)
!4 = distinct !DISubprogram(name: "halve", file: !1, line: 4, type: !2, spFlags: DISPFlagDefinition, unit: !0)
!5 = !DILocation(line: 2, column: 14, scope: !3)
!6 = !DILocation(line: 5, column: 17, scope: !4)
!7 = !DILocation(line: 6, column: 26, scope: !4)
!8 = !DILocation(line: 6, column: 24, scope: !4)
!9 = !{i32 2, !"Debug Info Version", i32 3}
