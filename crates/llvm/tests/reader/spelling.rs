//! Ways to write one module, which must all give the same IR.

use wavesmith_ir::text::print_module;
use wavesmith_llvm::Options;

use crate::read;

pub const CLEAN: &str = r#"%pair = type { i32, float }
define amdgpu_kernel void @k(ptr addrspace(1) %0) #0 {
  %2 = call i32 @llvm.amdgcn.workitem.id.x() #0
  br label %body
tail:
  store float %sum, ptr addrspace(1) %at, align 4, !tbaa !0
  ret void
body: ; a comment with a " and a }
  %at = getelementptr inbounds %pair, ptr addrspace(1) %0, i32 %2, i32 1
  %old = load float, ptr addrspace(1) %at, align 4
  %sum = fadd float %old, 1.0
  br label %tail
}
declare i32 @llvm.amdgcn.workitem.id.x()
attributes #0 = { nounwind }
!0 = !{!1}
!1 = !{!"float"}"#;

const DEBUG_NODES: &str = r#"
!2 = distinct !DISubprogram(name: "k", scope: !3, file: !3, line: 1, flags: DIFlagPrototyped | DIFlagAllCallsDescribed)
!3 = !DIFile(filename: "k (1).cl", directory: "/")
!4 = !DILocation(line: 7, column: 12, scope: !2)"#;

fn with_debug_info() -> String {
    let record = "#dbg_value(float %old, !2, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_stack_value), !4)";
    let call =
        "call void @llvm.dbg.value(metadata float %sum, metadata !2, metadata !DIExpression()), !dbg !4";
    let body = CLEAN.replace(
        "  %sum = fadd float %old, 1.0",
        &format!("{record}\n%sum = fadd float %old, 1.0, !dbg !4\n{call}"),
    );
    body.replace("#0 {", "#0 !dbg !2 {") + DEBUG_NODES
}

#[test]
fn spelling_changes_nothing() {
    let expected = print_module(&read(CLEAN).module);
    let variants = [
        format!("\u{feff}{}\r\n", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace(' ', "\t"),
        CLEAN
            .replace("%old", "%\"größe \\22{\"")
            .replace("%sum =", "%\"s\\75m\" =")
            .replace("tail:", "\"tail\":"),
        CLEAN
            .replace("ptr addrspace(1) %0", "%pair addrspace(1)* %0")
            .replace("ptr addrspace(1)", "float addrspace(1)*"),
        CLEAN
            .replace("%2 = call", "tail call noundef range(i32 0, 1024)")
            .replace("() #0", "() nounwind readnone"),
        CLEAN.replace("%2", "%4000000000"),
        CLEAN.replace("1.0", "f0x3F800000").replace("i32", "b32").replace(".b32", ".i32"),
        CLEAN.replace("br label %tail\n", "br label %tail\n  uselistorder ptr addrspace(1) %at, { 1, 0 }\n"),
        with_debug_info(),
    ];
    for variant in variants {
        assert_eq!(print_module(&read(&variant).module), expected, "{variant}");
    }
}

#[test]
fn a_comment_may_hold_any_byte() {
    let text = [b"; caf\xe9 \xff\n", CLEAN.as_bytes()].concat();
    let output = wavesmith_llvm::read(&text, &Options::default()).unwrap();
    assert_eq!(print_module(&output.module), print_module(&read(CLEAN).module));
}

#[test]
fn source_lines_are_kept_on_request() {
    let options = Options { source_lines: true, ..Options::default() };
    let output = wavesmith_llvm::read(with_debug_info().as_bytes(), &options).unwrap();
    let func = output.module.functions.values().next().unwrap();
    let (map, table) = (&output.source_map, &output.source_map.table);
    let insts = func.blocks.values().flat_map(|block| &block.insts);
    let lines: Vec<_> = insts
        .filter_map(|&inst| Some((func[inst].op.name(), table[map.get(func[inst].loc.0)?])))
        .map(|(op, place)| (op, table[place.file].path(), place.line, place.column))
        .collect();
    // The arguments are loaded on the function's own line.
    let expected = [("system", 1, 0), ("load", 1, 0), ("fadd", 7, 12)];
    assert_eq!(lines, expected.map(|(op, line, column)| (op, "/k (1).cl".into(), line, column)));
}

#[test]
fn a_function_that_starts_the_text_does_not_lend_its_line_to_code_without_a_place() {
    let text = "define void @f() !dbg !0 { ret void }\n\
                !0 = distinct !DISubprogram(file: !1, line: 3)\n!1 = !DIFile(filename: \"f.c\")";
    let output =
        wavesmith_llvm::read(text.as_bytes(), &Options { source_lines: true, ..Options::default() }).unwrap();
    let func = output.module.functions.values().next().unwrap();
    assert!(output.source_map.get(func.loc.0).is_some() && output.source_map.get(0).is_none());
}
