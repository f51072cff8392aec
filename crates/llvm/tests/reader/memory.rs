//! Layouts, addresses, globals, block transfers and atomics.

use wavesmith_ir::op::{MemFlags, Ordering, Scope, Spaces};
use wavesmith_ir::{Module, Op};

use crate::{Function, read, run};

fn ops(module: &Module) -> Vec<Op> {
    let func = module.functions.values().next().unwrap();
    func.blocks.values().flat_map(|block| &block.insts).map(|&inst| func[inst].op).collect()
}

#[test]
fn offsets_follow_the_data_layout() {
    let cases = [
        ("{ i8, i128 }", "i32 0, i32 1", 8),
        ("{ i8, <3 x float>, i8 }", "i32 1, i32 2", 80),
        ("<{ i8, i64, i16 }>", "i32 %a, i32 2", 31),
        ("[5 x { i24, ptr addrspace(3), ptr }]", "i32 -1, i32 %a, i32 2", -40),
        ("{ i1, ptr addrspace(7) }", "i32 %a, i32 1", 160),
        ("<4 x i16>", "i8 -2, i32 %a", -12),
    ];
    for (ty, indices, offset) in cases {
        let body = format!(
            "%q = getelementptr {ty}, ptr addrspace(1) null, {indices}\n%r = ptrtoint ptr addrspace(1) %q to i64"
        );
        Function::new(&["i32"], "i64", &body).check(&[2], (offset as i64 as u64).into());
    }
    let body = "%q = getelementptr { i8, i32 }, ptr addrspace(3) null, <2 x i16> %a, i32 1
        %r = ptrtoint <2 x ptr addrspace(3)> %q to <2 x i32>";
    Function::new(&["<2 x i16>"], "<2 x i32>", body).check(&[0xffff_0003], 0xffff_fffc_0000_001c);
}

#[test]
fn transfers_of_any_length_and_overlap() {
    let before: Vec<u8> = (0..1400u32).map(|index| (index * 7 % 251) as u8).collect();
    for length in [0, 1, 7, 16, 35, 128, 129, 513, 600] {
        for spelling in [length.to_string(), "%length".to_owned()] {
            let transfer = |name: &str, to: usize, from: usize, source: &str| {
                let module = read(&format!(
                    "define amdgpu_kernel void @k(ptr addrspace(1) %p) {{
                      %to = getelementptr i8, ptr addrspace(1) %p, i32 {to}
                      %from = getelementptr i8, ptr addrspace(1) %p, i32 {from}
                      %length = add i64 {length}, 0
                      call void @llvm.{name}.p1.i64(ptr addrspace(1) %to, {source}, i64 {spelling}, i1 false)
                      ret void
                    }}"
                ));
                run(&module.module, &before)
            };
            for (name, to, from) in [("memcpy", 701, 3), ("memmove", 5, 8), ("memmove", 8, 5)] {
                let mut expected = before.clone();
                expected.copy_within(from..from + length, to);
                assert!(
                    transfer(name, to, from, "ptr addrspace(1) %from") == expected,
                    "{name} of {spelling} = {length}"
                );
            }
            let mut expected = before.clone();
            expected[3..3 + length].fill(0xa5);
            assert!(transfer("memset", 3, 0, "i8 -91") == expected, "memset of {spelling} = {length}");
        }
    }
}

#[test]
fn globals_hold_values_and_addresses() {
    let output = read(
        r#"%entry = type { i8, ptr addrspace(4), <4 x i4>, [3 x i8] }
        @numbers = private addrspace(4) constant [3 x i16] [i16 10,
            i16 20, i16 30], align 8
        @table = addrspace(4) constant %entry { i8 -1, ptr addrspace(4) getelementptr inbounds ([3 x i16],
            ptr addrspace(4) @numbers, i32 0, i32 2), <4 x i4> <i4 1, i4 2, i4 3, i4 4>, [3 x i8] c"a\00\\" }
        @other.name = alias %entry, ptr addrspace(4) @table
        @unused = internal addrspace(1) global i32 0
        @for.the.host = protected addrspace(1) externally_initialized constant <2 x float> splat (float 1.0)
        define amdgpu_kernel void @k(ptr addrspace(1) %p) {
          %address = load ptr addrspace(4), ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @other.name, i64 8)
          %number = load i16, ptr addrspace(4) %address
          store i16 %number, ptr addrspace(1) %p
          ret void
        }"#,
    );
    assert_eq!(run(&output.module, &[0; 2]), [30, 0]);
    let globals: Vec<_> = output.module.globals.values().collect();
    let summary: Vec<_> = globals
        .iter()
        .map(|it| (it.name.as_str(), it.size, it.align, it.read_only, it.is_exported()))
        .collect();
    assert_eq!(
        summary,
        [("table", 24, 8, true, true), ("numbers", 6, 8, true, false), ("for.the.host", 8, 8, false, true)]
    );
    assert_eq!(globals[0].init[16..], *b"\x21\x43a\0\\");
    assert_eq!(globals[2].init, [1f32.to_le_bytes(); 2].concat());
}

#[test]
fn a_byval_argument_is_a_copy() {
    let output = read(
        "define internal i32 @bump(ptr addrspace(5) byval({ i32, i32 }) align 4 %pair) {
          %old = load i32, ptr addrspace(5) %pair
          store i32 99, ptr addrspace(5) %pair
          ret i32 %old
        }
        define amdgpu_kernel void @k(ptr addrspace(1) %p) {
          %pair = alloca { i32, i32 }, addrspace(5)
          store { i32, i32 } { i32 5, i32 6 }, ptr addrspace(5) %pair
          %first = call i32 @bump(ptr addrspace(5) byval({ i32, i32 }) %pair)
          %second = call i32 @bump(ptr addrspace(5) byval({ i32, i32 }) %pair)
          %sum = add i32 %first, %second
          store i32 %sum, ptr addrspace(1) %p
          ret void
        }",
    );
    assert_eq!(run(&output.module, &[0; 4]), [10, 0, 0, 0]);
}

#[test]
fn masked_accesses_touch_only_their_elements() {
    let body = "call void @llvm.masked.store.v4i16.p1(<4 x i16> splat (i16 9), ptr addrspace(1) %pa, i32 2, <4 x i1> %b)
        %r = call <4 x i16> @llvm.masked.load.v4i16.p1(ptr addrspace(1) align 2 %pa, <4 x i1> %c, <4 x i16> splat (i16 7))";
    Function::new(&["i64", "<4 x i1>", "<4 x i1>"], "<4 x i16>", body)
        .check(&[0x0004_0003_0002_0001, 0b0011, 0b0110], 0x0007_0003_0009_0007);
}

#[test]
fn atomics_give_the_old_value() {
    let updated = |ty: &str, update: &str| {
        let body = format!("{update}\n%new = load {ty}, ptr addrspace(1) %pa\n%half = insertvalue [2 x {ty}] poison, {ty} %old, 0
            %r = insertvalue [2 x {ty}] %half, {ty} %new, 1");
        Function::new(&[ty, ty], &format!("[2 x {ty}]"), &body)
    };
    updated("<2 x bfloat>", "%old = atomicrmw fadd ptr addrspace(1) %pa, <2 x bfloat> %b seq_cst")
        .check(&[0x3f80_4000, 0x3f80_4000], 0x4000_4080_3f80_4000);
    updated("i32", "%old = atomicrmw udec_wrap ptr addrspace(1) %pa, i32 %b monotonic")
        .check(&[0, 9], 9 << 32);
    let swap = Function::new(
        &["i32"; 2],
        "{ i32, i1 }",
        "%r = cmpxchg weak ptr addrspace(1) %pa, i32 %b, i32 1 acquire monotonic",
    );
    swap.check(&[5, 5], 1 << 32 | 5);
    swap.check(&[5, 6], 5);
}

#[test]
fn scopes_and_metadata_shape_accesses() {
    let output = read(
        r#"define amdgpu_ps void @f(ptr inreg %p) {
          fence syncscope("workgroup-one-as") release, !mmra !0
          %a = cmpxchg volatile ptr %p, i32 0, i32 1 syncscope("agent") release acquire, align 4, !noalias.addrspace !1
          %b = atomicrmw fadd ptr %p, float 1.0 monotonic, !amdgpu.no.fine.grained.memory !{}
          %c = atomicrmw fmax ptr %p, float 1.0 monotonic, !amdgpu.no.fine.grained.memory !{}
          ret void
        }
        !0 = !{!"amdgpu-synchronize-as", !"local"}
        !1 = !{i32 5, i32 6}"#,
    );
    let [_, Op::Fence(fence), Op::Atomic(_, swap), _, Op::Atomic(_, add), Op::Atomic(_, max)] =
        ops(&output.module)[..]
    else {
        panic!("{:?}", ops(&output.module));
    };
    assert_eq!(
        (fence.scope, fence.ordering, fence.spaces),
        (Scope::Workgroup, Ordering::Release, Spaces::LDS)
    );
    assert_eq!(
        (swap.scope, swap.ordering, swap.flags),
        (Scope::Agent, Ordering::AcqRel, MemFlags::VOLATILE | MemFlags::NOT_PRIVATE)
    );
    // The hardware's add would flush denormals.
    assert_eq!(
        (add.scope, add.flags, max.flags),
        (Scope::System, MemFlags::NOT_REMOTE, MemFlags::NOT_REMOTE | MemFlags::NATIVE_FLOAT)
    );
}

#[test]
fn only_what_surely_points_into_an_unwritten_argument_is_invariant() {
    let output = read(
        "define amdgpu_kernel void @k(ptr addrspace(1) noalias readonly %in, ptr addrspace(1) readonly %shared, i1 %c) {
        entry:
          br label %loop
        loop:
          %walker = phi ptr addrspace(1) [ %in, %entry ], [ %next, %loop ]
          %stray = phi ptr addrspace(1) [ %in, %entry ], [ %either, %loop ]
          %a = load i8, ptr addrspace(1) %walker
          %b = load i8, ptr addrspace(1) %stray
          %d = load i8, ptr addrspace(1) %shared
          %e = load volatile i8, ptr addrspace(1) %in
          %next = getelementptr i8, ptr addrspace(1) %walker, i32 1
          %either = select i1 %c, ptr addrspace(1) %next, ptr addrspace(1) %shared
          br label %loop
        }",
    );
    let loads = ops(&output.module)
        .into_iter()
        .filter_map(|op| if let Op::Load(access) = op { Some(access) } else { None });
    let invariant: Vec<bool> =
        loads.filter(|access| !access.space.is_constant()).map(|access| access.is_invariant()).collect();
    assert_eq!(invariant, [true, false, false, false]);
}
