//! LLVM's operations, orderings, scopes and address spaces, beside llc. Each row is one module.

use anyhow::{Context as _, Result, ensure};
use wavesmith::{Compiler, Input};
use wavesmith_elf::CodeObject;
use wavesmith_isa::{Generation, Opcode, Os, Target};
use wavesmith_test_support::{INPUT, OUTPUT, Programs, llvm_target_args};

use super::guarantees::{self, Guarantee, Order, Plain, Role};
use super::{Comparison, Row, function, modes, pairs};
use crate::case::Case;
use crate::compile;
use crate::context::Context;

const FLAT: u8 = 0;
const GLOBAL: u8 = 1;
const LDS: u8 = 3;
const PRIVATE: u8 = 5;
const BUFFER: u8 = 7;

const SCOPES: [&str; 12] = [
    "",
    "agent",
    "workgroup",
    "wavefront",
    "singlethread",
    "cluster",
    "one-as",
    "agent-one-as",
    "workgroup-one-as",
    "wavefront-one-as",
    "singlethread-one-as",
    "cluster-one-as",
];
const ORDERINGS: [&str; 5] = ["monotonic", "acquire", "release", "acq_rel", "seq_cst"];
/// One for each way to compile an update. These meet every scope, and the others the first five.
const TYPICAL_UPDATES: [&str; 4] = ["xchg", "add", "or", "fadd"];
const OTHER_UPDATES: [&str; 17] = [
    "sub",
    "and",
    "nand",
    "xor",
    "max",
    "min",
    "umax",
    "umin",
    "uinc_wrap",
    "udec_wrap",
    "usub_cond",
    "usub_sat",
    "fsub",
    "fmax",
    "fmin",
    "fmaximum",
    "fminimum",
];
const PROMISES: [&str; 4] = [
    "!amdgpu.no.remote.memory !{}",
    "!amdgpu.no.fine.grained.memory !{}",
    "!amdgpu.ignore.denormal.mode !{}",
    "!amdgpu.no.fine.grained.memory !{}, !amdgpu.ignore.denormal.mode !{}",
];
const NON_TEMPORAL: &str = ", !nontemporal !{i32 1}";
/// The last argument of a buffer or image intrinsic: nothing, each of the low cache bits, and volatile.
const POLICIES: [i32; 5] = [0, 1, 2, 3, i32::MIN];

/// What a program varies besides its subject.
#[derive(Clone, Copy)]
struct Shape {
    is_wide: bool,
    /// A uniform subject also has no global store before it, so that scalar loads are an option.
    is_uniform: bool,
    is_used: bool,
}

impl Shape {
    /// Neighbours in a row take the eight shapes in turn. Skipping one each time round keeps them from falling in step.
    fn nth(index: usize) -> Shape {
        let bits = index + index / 8;
        Shape { is_uniform: bits & 1 != 0, is_wide: bits & 2 != 0, is_used: bits & 4 == 0 }
    }

    fn int(self) -> &'static str {
        if self.is_wide { "i64" } else { "i32" }
    }

    fn align(self) -> u8 {
        if self.is_wide { 8 } else { 4 }
    }
}

struct Kernel {
    /// It may use the pointers `%pN` into each address space, `%offset`, and a value named after each type.
    subject: String,
    /// The type of `%result`, if the subject defines it.
    result: Option<&'static str>,
    shape: Shape,
    order: Order,
}

impl Kernel {
    fn text(&self, target: Target, name: usize) -> String {
        let Kernel { subject, shape, .. } = self;
        let (index, early_store) = match shape.is_uniform {
            true => ("%i32", ""),
            false => ("%id", "store i8 1, ptr addrspace(1) %out"),
        };
        let results = match self.result.filter(|_| shape.is_used) {
            Some(ty @ ("i64" | "double")) => format!(
                "%pair = bitcast {ty} %result to <2 x i32>
                %kept = shufflevector <2 x i32> %pair, <2 x i32> poison, <3 x i32> <i32 0, i32 1, i32 1>"
            ),
            Some(ty) => format!(
                "%dword = bitcast {ty} %result to i32
                %kept = insertelement <3 x i32> splat (i32 1), i32 %dword, i32 0"
            ),
            None => "%kept = bitcast <3 x i32> splat (i32 1) to <3 x i32>".into(),
        };
        let pointer = |space: u8| match subject.contains(&format!("%p{space}")) {
            true => {
                format!("%p{space} = getelementptr i8, ptr addrspace({space}) %base{space}, i32 %offset\n")
            }
            false => String::new(),
        };
        let pointers = [FLAT, GLOBAL, LDS, PRIVATE, BUFFER].map(pointer).concat();
        // A shader has 16 user SGPRs, which leaves none for the last two arguments.
        let start = match Programs::Kernels.run_on(target) {
            true => format!(
                "define amdgpu_kernel void @k{name}(ptr addrspace(1) %base1, ptr addrspace(8) %buffer, <8 x i32> %image,
                    ptr addrspace(1) %data, ptr addrspace(3) %lds, i32 %i32) {{
                  %id = call i32 @llvm.amdgcn.workitem.id.x()"
            ),
            false => format!(
                "define amdgpu_cs void @k{name}(<8 x i32> inreg %image, ptr addrspace(8) inreg %buffer,
                    ptr addrspace(1) inreg %base1, ptr addrspace(1) inreg %data, i32 %id) {{
                  %i32 = extractelement <8 x i32> %image, i32 0
                  %lds.address = extractelement <8 x i32> %image, i32 1
                  %lds = inttoptr i32 %lds.address to ptr addrspace(3)"
            ),
        };
        // The scheduling barriers keep the waits for arguments and for results out of the part that is compared.
        format!(
            "{start}
              %offset = shl i32 {index}, 3
              %i64 = zext i32 %i32 to i64
              %float = bitcast i32 %i32 to float
              %double = bitcast i64 %i64 to double
              %opaque = ptrtoint ptr addrspace(1) %base1 to i64
              %base0 = inttoptr i64 %opaque to ptr
              %base3 = inttoptr i32 %i32 to ptr addrspace(3)
              %base5 = inttoptr i32 %i32 to ptr addrspace(5)
              %base7 = addrspacecast ptr addrspace(8) %buffer to ptr addrspace(7)
              {pointers}
              %in = getelementptr i32, ptr addrspace(1) %data, i32 %id
              %out = getelementptr i64, ptr addrspace(1) %data, i32 %id
              %lds.in = getelementptr i32, ptr addrspace(3) %lds, i32 %id
              %lds.out = getelementptr i64, ptr addrspace(3) %lds, i32 %id
              call void @llvm.amdgcn.sched.barrier(i32 0)
              %a = load i8, ptr addrspace(1) %in
              %b = load i8, ptr addrspace(3) %lds.in
              {early_store}
              store i8 1, ptr addrspace(3) %lds.out
              {subject}
              %c = load <4 x i32>, ptr addrspace(1) %data
              %d = load i16, ptr addrspace(1) %in
              %e = load i16, ptr addrspace(3) %lds.in
              store i16 2, ptr addrspace(1) %out
              store i16 2, ptr addrspace(3) %lds.out
              call void @llvm.amdgcn.sched.barrier(i32 0)
              {results}
              %ab = xor i8 %a, %b
              %de = xor i16 %d, %e
              %x = zext i8 %ab to i32
              %y = zext i16 %de to i32
              %z = call i32 @llvm.vector.reduce.xor.v4i32(<4 x i32> %c)
              %xy = add i32 %x, %y
              %xyz = add i32 %xy, %z
              %all = insertelement <3 x i32> %kept, i32 %xyz, i32 2
              %far = getelementptr i8, ptr addrspace(1) %out, i32 64
              store <3 x i32> %all, ptr addrspace(1) %far, align 16
              ret void
            }}\n"
        )
    }

    /// Whether llc's code has `guarantee` only because it reads or reuses a result. AMDGPUUsage's tables of code
    /// sequences ask for none of these waits.
    fn waits_for_a_register(&self, target: Target, guarantee: Guarantee) -> bool {
        let has = |text: &str| self.subject.contains(text);
        match target.generation() {
            Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 => {
                matches!(guarantee, Guarantee::Completes(..))
                    && has("cmpxchg ptr addrspace(7) %p7, i64")
                    && has("workgroup")
            }
            Generation::Gfx11 => match guarantee {
                Guarantee::CompletesInLds(..) => {
                    (has("load volatile") || has("store volatile")) && self.shape.is_uniform
                }
                Guarantee::Completes(Role::Before(Plain::Load), _) => has("!\"local\""),
                _ => false,
            },
            Generation::Gfx9
            | Generation::Cdna1
            | Generation::Cdna2
            | Generation::Cdna3
            | Generation::Gfx10
            | Generation::Gfx10_3
            | Generation::Gfx12 => false,
        }
    }

    fn name(&self) -> String {
        let address = if self.shape.is_uniform { "uniform" } else { "divergent" };
        let result = if self.shape.is_used || self.result.is_none() { "" } else { ", unused" };
        format!("`{}` ({address}{result})", self.subject.replace('\n', "; "))
    }
}

/// `text` holds a scope and orderings.
fn order(text: &str) -> Order {
    let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
    let both = has(&["fence", "acq_rel", "seq_cst"]);
    Order {
        releases: both || has(&["release"]),
        acquires: both || has(&["acquire"]),
        is_within_wave: has(&["wavefront", "singlethread"]),
    }
}

/// It has finished before anything that follows.
const VOLATILE: Order = Order { releases: false, acquires: true, is_within_wave: false };

/// `prefix` stands before the type, `sync` after the pointer, and `suffix` at the end.
fn load_or_store(loads: bool, space: u8, shape: Shape, [prefix, sync, suffix]: [&str; 3]) -> Kernel {
    let (ty, align) = (shape.int(), shape.align());
    let start =
        if loads { format!("%result = load {prefix} {ty}") } else { format!("store {prefix} {ty} %{ty}") };
    Kernel {
        subject: format!("{start}, ptr addrspace({space}) %p{space} {sync}, align {align}{suffix}"),
        result: loads.then_some(ty),
        shape: Shape { is_used: shape.is_used || sync.is_empty(), ..shape },
        order: if prefix == "volatile" { VOLATILE } else { order(sync) },
    }
}

/// Without it, a flat atomic of 64 bits branches on its address.
fn not_private(space: u8) -> &'static str {
    if space == FLAT { ", !noalias.addrspace !{i32 5, i32 6}" } else { "" }
}

fn update(op: &str, space: u8, shape: Shape, sync: &str) -> Kernel {
    let ty = match (op.starts_with('f'), shape.is_wide) {
        (true, true) => "double",
        (true, false) => "float",
        (false, _) => shape.int(),
    };
    let subject = format!(
        "%result = atomicrmw {op} ptr addrspace({space}) %p{space}, {ty} %{ty} {sync}{}",
        not_private(space)
    );
    Kernel { subject, result: Some(ty), shape, order: order(sync) }
}

fn compare_and_swap(space: u8, shape: Shape, sync: &str) -> Kernel {
    let ty = shape.int();
    let subject = format!(
        "%both = cmpxchg ptr addrspace({space}) %p{space}, {ty} 7, {ty} %{ty} {sync}{}\n\
        %result = extractvalue {{{ty}, i1}} %both, 0",
        not_private(space)
    );
    Kernel { subject, result: Some(ty), shape, order: order(sync) }
}

fn synchronisations(scopes: &[&str], orderings: &[&str]) -> Vec<String> {
    pairs(scopes, orderings)
        .iter()
        .map(|(scope, ordering)| format!("syncscope(\"{scope}\") {ordering}"))
        .collect()
}

/// A kernel for each item in each of the first `count` shapes.
fn in_shapes<T>(items: &[T], count: usize, make: impl Fn(&T, Shape) -> Kernel) -> Vec<Kernel> {
    let items: Vec<&T> = items.iter().collect();
    let shapes: Vec<_> = (0..count).map(Shape::nth).collect();
    pairs(&items, &shapes).into_iter().map(|(item, shape)| make(item, shape)).collect()
}

/// A kernel for each item, with the shapes in turn from `first` on.
fn in_turn<T>(items: &[T], first: usize, make: impl Fn(&T, Shape) -> Kernel) -> Vec<Kernel> {
    items.iter().zip(first..).map(|(item, index)| make(item, Shape::nth(index))).collect()
}

/// The rows of loads, stores and atomics through a pointer.
fn accesses(space: u8, mut add: impl FnMut(&str, Vec<Kernel>)) {
    let qualifiers =
        pairs(&[true, false], &[("volatile", ""), ("", NON_TEMPORAL), ("volatile", NON_TEMPORAL)]);
    let qualified =
        |&(loads, (prefix, suffix)): &_, shape| load_or_store(loads, space, shape, [prefix, "", suffix]);
    add("volatile", in_shapes(&qualifiers, 4, qualified));
    if space == PRIVATE {
        return;
    }
    for (name, loads, ordering) in [("load", true, "acquire"), ("store", false, "release")] {
        let syncs = synchronisations(&SCOPES, &["unordered", "monotonic", ordering, "seq_cst"]);
        let mut row =
            in_shapes(&syncs, 4, |sync, shape| load_or_store(loads, space, shape, ["atomic", sync, ""]));
        row.extend(in_turn(&syncs, 0, |sync, shape| {
            load_or_store(loads, space, shape, ["atomic volatile", sync, ""])
        }));
        add(name, row);
    }
    let both = pairs(&ORDERINGS, &["monotonic", "acquire", "seq_cst"]);
    let both: Vec<_> = both.iter().map(|(success, failure)| format!("{success} {failure}")).collect();
    let syncs = synchronisations(&SCOPES, &both.iter().map(String::as_str).collect::<Vec<_>>());
    add("cmpxchg", in_turn(&syncs, 0, |sync, shape| compare_and_swap(space, shape, sync)));

    let promised = pairs(&SCOPES[..2], &PROMISES);
    for (index, op) in TYPICAL_UPDATES.into_iter().chain(OTHER_UPDATES).enumerate() {
        // llc 22 has no code for these through a buffer pointer, and aborts on `usub_sat` that may reach LDS.
        if space == BUFFER && op.contains('_') || op == "usub_sat" && space != GLOBAL {
            continue;
        }
        let scopes = if TYPICAL_UPDATES.contains(&op) { &SCOPES[..] } else { &SCOPES[..5] };
        let mut row = in_turn(&synchronisations(scopes, &ORDERINGS), index, |sync, shape| {
            update(op, space, shape, sync)
        });
        if space != LDS {
            row.extend(in_turn(&promised, index, |(scope, promise), shape| {
                update(op, space, shape, &format!("syncscope(\"{scope}\") monotonic, {promise}"))
            }));
        }
        add(op, row);
    }
}

fn fences(mut add: impl FnMut(&str, Vec<Kernel>)) {
    let kernel = |subject: String, shape| Kernel { order: order(&subject), subject, result: None, shape };
    let syncs = synchronisations(&SCOPES, &ORDERINGS[1..]);
    add("fence", in_shapes(&syncs, 2, |sync, shape| kernel(format!("fence {sync}"), shape)));
    for memory in ["global", "local"] {
        let tag = format!("!mmra !{{!\"amdgpu-synchronize-as\", !\"{memory}\"}}");
        add(
            &format!("fence-{memory}"),
            in_turn(&syncs, 0, |sync, shape| kernel(format!("fence {sync}, {tag}"), shape)),
        );
    }
    let barrier = |scope: &&str, shape| {
        let fence = format!("fence syncscope(\"{scope}\")");
        kernel(format!("{fence} release\ncall void @llvm.amdgcn.s.barrier()\n{fence} acquire"), shape)
    };
    add("barrier", in_shapes(&SCOPES, 2, barrier));
}

fn intrinsics(mut add: impl FnMut(&str, Vec<Kernel>)) {
    const RAW: &str = "ptr addrspace(8) %buffer, i32 %offset, i32 0";
    const STRUCT: &str = "ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0";
    const IMAGE: &str = "i32 %offset, <8 x i32> %image, i32 0";
    const SCALAR: &str = "<4 x i32> splat (i32 1), i32 %offset";
    let calls = [
        ("raw.ptr.buffer.load", Some("i32"), "", RAW),
        ("raw.ptr.buffer.load", Some("i64"), "", RAW),
        ("raw.ptr.atomic.buffer.load", Some("i32"), "", RAW),
        ("raw.ptr.buffer.load.format", Some("float"), "", RAW),
        ("struct.ptr.buffer.load", Some("i32"), "", STRUCT),
        ("s.buffer.load", Some("i32"), "", SCALAR),
        ("raw.ptr.buffer.store", None, "i32 %i32,", RAW),
        ("raw.ptr.buffer.store", None, "i64 %i64,", RAW),
        ("raw.ptr.buffer.store.format", None, "float %float,", RAW),
        ("struct.ptr.buffer.store", None, "i32 %i32,", STRUCT),
        ("raw.ptr.buffer.atomic.add", Some("i32"), "i32 %i32,", RAW),
        ("raw.ptr.buffer.atomic.or", Some("i64"), "i64 %i64,", RAW),
        ("image.load.1d", Some("float"), "i32 1,", IMAGE),
        ("image.store.1d", None, "float %float, i32 1,", IMAGE),
        ("image.atomic.add.1d", Some("i32"), "i32 %i32,", IMAGE),
    ];
    let mut all = pairs(&calls, &POLICIES);
    // llc has no code for a volatile scalar load.
    all.retain(|&((.., address), policy)| address != SCALAR || policy >= 0);
    let row = in_shapes(&all, 2, |&((name, result, data, address), policy), shape| {
        let start = result.map_or("call void".into(), |ty| format!("%result = call {ty}"));
        let ty = result.or(data.split(' ').next()).unwrap_or_default().replace("float", "f32");
        let coordinate = if address == IMAGE { ".i32" } else { "" };
        let subject = format!("{start} @llvm.amdgcn.{name}.{ty}{coordinate}({data} {address}, i32 {policy})");
        let is_volatile = policy < 0 && !name.contains("atomic.");
        Kernel { subject, result, shape, order: if is_volatile { VOLATILE } else { Order::default() } }
    });
    add("intrinsics", row);
}

fn rows() -> Vec<Row<Kernel>> {
    let mut rows = Vec::new();
    let spaces = [(FLAT, "flat"), (GLOBAL, "global"), (LDS, "lds"), (PRIVATE, "private"), (BUFFER, "buffer")];
    for (space, memory) in spaces {
        accesses(space, |name, programs| rows.push(Row { name: format!("{memory}/{name}"), programs }));
    }
    fences(|name, programs| rows.push(Row { name: name.into(), programs }));
    intrinsics(|name, programs| rows.push(Row { name: name.into(), programs }));
    rows
}

fn compare(context: &Context, row: &Row<Kernel>, target: Target) -> Result<Vec<Comparison>> {
    let system = if Programs::Kernels.run_on(target) { Os::Hsa } else { Os::Pal };
    let mut text = format!("target triple = \"{}\"\n", system.triple());
    let has_images = target.has(Opcode::ImageLoad);
    let kernels =
        || row.programs.iter().filter(|it| has_images || !it.subject.contains(".image.")).enumerate();
    text.extend(kernels().map(|(index, kernel)| kernel.text(target, index)));
    let mut args = llvm_target_args(target).to_vec();
    // The optimiser would have one lane do each atomic, in a branch.
    let options = ["-O2", "-amdgpu-atomic-optimizer-strategy=None", "-filetype=obj", INPUT, "-o", OUTPUT];
    args.extend(options.map(String::from));
    let file = format!("{}{}", row.name, if target.cu_mode() { ".cu" } else { "" });
    context.keep(&file, target, "ll", text.as_bytes())?;
    let theirs = context.tools.run("llc-22", &args, text.as_bytes())?;
    let ours =
        Compiler::new().compile(&target.into(), Input::LlvmIr(text.as_bytes()), &compile::options())?;
    context.keep(&file, target, "llc.co", &theirs)?;
    context.keep(&file, target, "co", ours.elf())?;
    let (theirs, ours) = (CodeObject::parse(&theirs)?, CodeObject::parse(ours.elf())?);
    let compare = |(index, kernel): (usize, &Kernel)| {
        // PAL has a name of its own for a pipeline's only compute shader.
        let names = [format!("k{index}"), "_amdgpu_cs_main".into()];
        let code = |object: &CodeObject| {
            let name = &names[usize::from(row.programs.len() == 1 && object.symbol(&names[0]).is_none())];
            function(object, name, target).with_context(|| kernel.name())
        };
        let mut wanted = guarantees::of(target, &code(&theirs)?);
        let is_whole_program = [Role::Before(Plain::LdsStore), Role::After(Plain::Store)]
            .iter()
            .all(|&role| wanted.contains(&Guarantee::Present(role)));
        ensure!(is_whole_program, "llc has dropped a part of {}", kernel.name());
        // Only an atomic access must be one instruction.
        let is_atomic = kernel.subject.contains("syncscope");
        wanted.retain(|&it| kernel.order.asks_for(it) && (it != Guarantee::Whole || is_atomic));
        wanted.retain(|&it| !kernel.waits_for_a_register(target, it));
        Ok(Comparison { name: format!("k{index} {}", kernel.name()), target, ours: code(&ours)?, wanted })
    };
    kernels().map(compare).collect()
}

pub fn run(context: &Context) -> Result<Vec<Case>> {
    context.tools.require(&["llc-22"])?;
    if !context.wants_stage("kernel") {
        return Ok(Vec::new());
    }
    let control = load_or_store(true, GLOBAL, Shape::nth(0), ["atomic", "syncscope(\"agent\") acquire", ""]);
    Ok(super::run(context, rows(), control, |row, processor| {
        let modes = modes(processor).into_iter().map(|target| compare(context, row, target));
        Ok(modes.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }))
}
