//! What the reader does not understand is refused by name where the entry point uses it, and only there.

use spirv::{Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};
use wavesmith::{Compiler, ErrorKind, Input, Options, Output};

use crate::driver::compile;

pub type Words = Vec<u32>;

fn raw(opcode: u32, operands: &[u32]) -> Words {
    [&[(operands.len() as u32 + 1) << 16 | opcode], operands].concat()
}

pub fn op(op: Op, operands: &[u32]) -> Words {
    raw(op as u32, operands)
}

fn string(text: &str) -> Words {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(text.len() / 4 * 4 + 4, 0);
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

// The ids of every module. `A` to `D` are free.
const MAIN: u32 = 1;
const OTHER: u32 = 2;
pub const VOID: u32 = 3;
const SIGNATURE: u32 = 4;
pub const INT: u32 = 5;
pub const ONE: u32 = 6;
pub const POINTER: u32 = 7;
pub const SHARED: u32 = 8;
pub const A: u32 = 20;
pub const B: u32 = 21;
pub const C: u32 = 22;
pub const D: u32 = 23;
const UNKNOWN: u32 = 60000;

/// A module with the compute shader `main` and the ray generation shader `other`.
pub fn module(declarations: &[Words], main: &[Words], other: &[Words]) -> Vec<u8> {
    let entry = |model: ExecutionModel, id, name| {
        op(Op::EntryPoint, &[vec![model as u32, id], string(name)].concat())
    };
    let function = |id: u32, body: &[Words]| {
        let head = [op(Op::Function, &[VOID, id, 0, SIGNATURE]), op(Op::Label, &[id + 10])];
        [&head, body, &[op(Op::Return, &[]), op(Op::FunctionEnd, &[])]].concat().concat()
    };
    let opcode = |inst: &&Words| Op::from_u32(inst[0] & 0xffff);
    let (annotations, others): (Vec<&Words>, _) =
        declarations.iter().partition(|inst| opcode(inst).is_some_and(Op::is_annotation));
    let words = [
        vec![spirv::MAGIC_NUMBER, 0x10300, 0, 1 << 20, 0],
        op(Op::MemoryModel, &[0, 1]),
        entry(ExecutionModel::GLCompute, MAIN, "main"),
        entry(ExecutionModel::RayGenerationKHR, OTHER, "other"),
        op(Op::ExecutionMode, &[MAIN, ExecutionMode::LocalSize as u32, 1, 1, 1]),
        annotations.into_iter().flatten().copied().collect(),
        op(Op::TypeVoid, &[VOID]),
        op(Op::TypeFunction, &[SIGNATURE, VOID]),
        op(Op::TypeInt, &[INT, 32, 0]),
        op(Op::Constant, &[INT, ONE, 1]),
        op(Op::TypePointer, &[POINTER, StorageClass::Workgroup as u32, INT]),
        op(Op::Variable, &[POINTER, SHARED, StorageClass::Workgroup as u32]),
        others.into_iter().flatten().copied().collect(),
        function(OTHER, other),
        function(MAIN, main),
    ];
    words.concat().into_iter().flat_map(u32::to_le_bytes).collect()
}

/// The message with which `main` is refused, if it is.
#[track_caller]
fn refusal(declarations: &[Words], main: &[Words], other: &[Words]) -> Option<String> {
    let mut options = Options::default();
    options.entry = Some("main".to_owned());
    let error = compile(&module(declarations, main, other), &"gfx1030".parse().unwrap(), options).err()?;
    assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
    Some(error.to_string())
}

/// `body` is refused in `main`, and is no obstacle in the other entry point.
#[track_caller]
fn only_use_is_refused(declarations: &[Words], body: &[Words], name: &str) {
    assert_eq!(refusal(declarations, &[], body), None);
    let message = refusal(declarations, body, &[]).unwrap_or_else(|| panic!("{name} is accepted"));
    assert!(message.contains(name), "`{message}` does not name {name}");
}

#[test]
fn capabilities_and_extensions_are_no_obstacle() {
    let known = (0..8000).filter(|&number| spirv::Capability::from_u32(number).is_some());
    let mut all: Vec<Words> = known.chain([UNKNOWN]).map(|number| op(Op::Capability, &[number])).collect();
    all.push(op(Op::Extension, &string("SPV_KHR_ray_query")));
    assert_eq!(refusal(&all, &[], &[]), None);
}

#[test]
fn declarations_count_where_they_are_used() {
    let variable = |class: StorageClass, ty| {
        [op(Op::TypePointer, &[B, class as u32, ty]), op(Op::Variable, &[B, C, class as u32])]
    };
    let copy = [op(Op::CopyObject, &[POINTER, D, C])];
    for (ty, name) in [
        (op(Op::TypeHitObjectNV, &[A]), "OpTypeHitObjectNV"),
        (op(Op::TypeInt, &[A, 4, 0]), "integer of 4 bits"),
        (op(Op::TypeFloat, &[A, 16, 0]), "BFloat16KHR"),
        (op(Op::TypeVector, &[A, INT, 8]), "8 components"),
        (op(Op::TypeImage, &[A, INT, 4, 0, 0, 0, 1, 0]), "DimRect"),
    ] {
        only_use_is_refused(&[&[ty], &variable(StorageClass::Private, A)[..]].concat(), &copy, name);
    }
    only_use_is_refused(&variable(StorageClass::HitObjectAttributeNV, INT), &copy, "HitObjectAttributeNV");

    let initialised = [
        op(Op::ConstantSampler, &[INT, A, 0, 0, 0]),
        op(Op::TypePointer, &[B, StorageClass::Private as u32, INT]),
        op(Op::Variable, &[B, C, StorageClass::Private as u32, A]),
    ];
    only_use_is_refused(&initialised, &copy, "OpConstantSampler");
    let import = [op(Op::ExtInstImport, &[vec![A], string("OpenCL.std")].concat())];
    only_use_is_refused(&import, &[op(Op::ExtInst, &[INT, B, A, 141, ONE])], "`OpenCL.std`");
}

#[test]
fn instructions_count_where_they_are_reached() {
    only_use_is_refused(&[], &[raw(UNKNOWN, &[ONE])], "opcode 60000");
    only_use_is_refused(&[], &[op(Op::BeginInvocationInterlockEXT, &[])], "OpBeginInvocationInterlockEXT");
    let indices = op(Op::WritePackedPrimitiveIndices4x8NV, &[ONE, ONE]);
    only_use_is_refused(&[], &[indices], "OpWritePackedPrimitiveIndices4x8NV");
    only_use_is_refused(&[], &[op(Op::TerminateRayNV, &[])], "OpTerminateRayNV");
    assert!(refusal(&[raw(UNKNOWN, &[A])], &[], &[]).unwrap().contains("opcode 60000"));
    assert!(refusal(&[op(Op::MemoryModel, &[0, 2])], &[], &[]).unwrap().contains("OpenCL"));
}

#[test]
fn every_decoration_is_understood_or_refused() {
    use Decoration::*;
    #[rustfmt::skip]
    let accepted = [
        RelaxedPrecision, SpecId, Block, BufferBlock, RowMajor, ColMajor, ArrayStride, MatrixStride, GLSLShared,
        GLSLPacked, BuiltIn, NoPerspective, Flat, Centroid, Sample, Invariant, Restrict, Aliased, Volatile, Coherent,
        NonWritable, NonReadable, Uniform, UniformId, Stream, Location, Component, Index, Binding, DescriptorSet,
        Offset, XfbBuffer, XfbStride, FPFastMathMode, NoContraction, InputAttachmentIndex, Alignment, MaxByteOffset,
        AlignmentId, MaxByteOffsetId, NoSignedWrap, NoUnsignedWrap, NonUniform, RestrictPointer, AliasedPointer,
        CounterBuffer, UserSemantic, UserTypeGOOGLE, Patch, ExplicitInterpAMD, PerVertexKHR, PerPrimitiveEXT,
    ];
    // These two need a constant, as in a heap.
    let known =
        (0..8000).filter_map(Decoration::from_u32).filter(|it| !matches!(it, ArrayStrideIdEXT | OffsetIdEXT));
    let named = known.map(|it| (it as u32, format!("decoration {it:?}"), accepted.contains(&it)));
    let (structure, body) = (op(Op::TypeStruct, &[A, INT]), [op(Op::CompositeConstruct, &[A, B, ONE])]);
    for (number, name, is_accepted) in named.chain([(UNKNOWN, "decoration 60000".to_owned(), false)]) {
        // For linkage the operands are an empty name and `Import`.
        let decorate = |how, target: &[u32]| op(how, &[target, &[number, 0, 1]].concat());
        let group = |apply| vec![decorate(Op::Decorate, &[C]), op(Op::DecorationGroup, &[C]), apply];
        for mut declarations in [
            vec![decorate(Op::Decorate, &[A])],
            vec![decorate(Op::Decorate, &[B])],
            vec![decorate(Op::DecorateId, &[A])],
            vec![decorate(Op::DecorateString, &[A])],
            vec![decorate(Op::MemberDecorate, &[A, 0])],
            vec![decorate(Op::MemberDecorateString, &[A, 0])],
            vec![decorate(Op::MemberDecorateIdEXT, &[A, 0])],
            group(op(Op::GroupDecorate, &[C, A])),
            group(op(Op::GroupMemberDecorate, &[C, A, 0])),
        ] {
            declarations.push(structure.clone());
            if is_accepted {
                assert_eq!(refusal(&declarations, &body, &[]), None);
            } else {
                only_use_is_refused(&declarations, &body, &name);
            }
        }
    }
    let on_function = |id| [op(Op::Decorate, &[id, UNKNOWN])];
    assert_eq!(refusal(&on_function(OTHER), &[], &[]), None);
    assert!(refusal(&on_function(MAIN), &[], &[]).unwrap().contains("decoration 60000"));
}

#[test]
fn unknown_modes_and_built_ins_are_refused() {
    for (number, name) in [
        (ExecutionMode::Xfb as u32, "Xfb"),
        (ExecutionMode::RoundingModeRTPINTEL as u32, "RoundingModeRTPINTEL"),
        (UNKNOWN, "60000"),
    ] {
        let mode = |id| [op(Op::ExecutionMode, &[id, number, 32])];
        assert_eq!(refusal(&mode(OTHER), &[], &[]), None);
        assert!(refusal(&mode(MAIN), &[], &[]).unwrap().contains(name));
    }
    for (number, name) in [(spirv::BuiltIn::LaunchIdKHR as u32, "LaunchIdKHR"), (UNKNOWN, "60000")] {
        let input = [
            op(Op::Decorate, &[B, Decoration::BuiltIn as u32, number]),
            op(Op::TypePointer, &[A, StorageClass::Input as u32, INT]),
            op(Op::Variable, &[A, B, StorageClass::Input as u32]),
        ];
        only_use_is_refused(&input, &[op(Op::Load, &[INT, C, B])], name);
    }
}

#[test]
fn unknown_bits_of_masks_are_refused() {
    let store = |bits| [op(Op::Store, &[SHARED, ONE, bits, ONE])];
    only_use_is_refused(&[], &store(1 << 16), "ALIAS_SCOPE_INTEL_MASK of MemoryAccess");
    only_use_is_refused(&[], &store(1 << 30), "0x40000000 of MemoryAccess");
    let merge = |merge| [merge, op(Op::Branch, &[A]), op(Op::Label, &[A])];
    only_use_is_refused(&[], &merge(op(Op::SelectionMerge, &[A, 4])), "0x4 of SelectionControl");
    only_use_is_refused(&[], &merge(op(Op::LoopMerge, &[A, A, 1 << 23])), "NO_FUSION_ALTERA of LoopControl");
    let semantics = [op(Op::Constant, &[INT, A, 1 << 20])];
    only_use_is_refused(&semantics, &[op(Op::MemoryBarrier, &[ONE, A])], "0x100000 of MemorySemantics");
    let fast = [op(Op::Decorate, &[A, Decoration::FPFastMathMode as u32, 1 << 8])];
    only_use_is_refused(&fast, &[op(Op::IAdd, &[INT, A, ONE, ONE])], "0x100 of FPFastMathMode");
    let image = [op(Op::TypeImage, &[A, INT, 0, 0, 0, 0, 2, 0]), op(Op::Undef, &[A, B])];
    only_use_is_refused(&image, &[op(Op::ImageRead, &[INT, C, B, ONE, 1 << 15])], "0x8000 of ImageOperands");
    let callee = [
        op(Op::Function, &[VOID, A, 1 << 8, SIGNATURE]),
        op(Op::Label, &[B]),
        op(Op::Return, &[]),
        op(Op::FunctionEnd, &[]),
    ];
    only_use_is_refused(&callee, &[op(Op::FunctionCall, &[VOID, C, A])], "0x100 of FunctionControl");
}

#[test]
fn resource_variables_have_a_limit() {
    let class = StorageClass::UniformConstant as u32;
    let compiled = |count: u32| {
        let mut declarations = vec![op(Op::TypeSampler, &[A]), op(Op::TypePointer, &[B, class, A])];
        let mut body = Vec::new();
        for id in (0..count).map(|index| 100_000 + 2 * index) {
            declarations.push(op(Op::Decorate, &[id, Decoration::Binding as u32, 0]));
            declarations.push(op(Op::Variable, &[B, id, class]));
            body.push(op(Op::Load, &[A, id + 1, id]));
        }
        let options = wavesmith_spirv::Options { entry: Some("main"), ..Default::default() };
        wavesmith_spirv::read(&module(&declarations, &body, &[]), &options).map(drop)
    };
    assert_eq!(compiled(65_535), Ok(()));
    assert!(compiled(65_536).unwrap_err().to_string().contains("the number of resource variables"));
}

/// A compiler keeps the reader's tables and the memory of functions.
#[test]
fn earlier_modules_leave_no_trace() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("vulkan/shaders");
    let mut paths = Vec::from_iter(folder.read_dir().unwrap().map(|entry| entry.unwrap().path()));
    paths.retain(|path| path.extension().is_some_and(|it| it == "spv"));
    paths.sort();
    let mut modules = Vec::from_iter(paths.iter().map(|path| std::fs::read(path).unwrap()));
    // One is refused in its last function.
    modules.push(module(&[], &[raw(UNKNOWN, &[])], &[]));
    let (target, mut options) = ("gfx1100".parse().unwrap(), Options::default());
    options.entry = Some("main".to_owned());
    let object = |compiler: &mut Compiler, module: &[u8]| {
        let output = compiler.compile(&target, Input::SpirV(module), &options);
        output.map(Output::into_elf).map_err(|error| error.to_string())
    };
    let fresh = Vec::from_iter(modules.iter().map(|module| object(&mut Compiler::new(), module)));
    assert!(fresh.iter().flatten().count() > 20 && fresh[paths.len()].is_err());
    let mut compiler = Compiler::new();
    for index in (0..modules.len()).chain((0..modules.len()).rev()) {
        assert!(object(&mut compiler, &modules[index]) == fresh[index], "{:?}", paths.get(index));
    }
}
