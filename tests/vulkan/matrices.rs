//! The multiplies that a target lists are those that compile. All else about matrices is refused by name.

use wavesmith::vulkan::{ComponentType, SpecValue};
use wavesmith::{ErrorKind, Options, Output, Target};
use wavesmith_test_support::assemble;

use crate::driver::compile;

const TYPES: &str = "
    %void = OpTypeVoid
    %Main = OpTypeFunction %void
    %float16 = OpTypeFloat 16
    %float32 = OpTypeFloat 32
    %bfloat16 = OpTypeFloat 16 BFloat16KHR
    %float8_e4m3 = OpTypeFloat 8 Float8E4M3EXT
    %float8_e5m2 = OpTypeFloat 8 Float8E5M2EXT
    %sint8 = OpTypeInt 8 1
    %uint8 = OpTypeInt 8 0
    %sint32 = OpTypeInt 32 1
    %uint32 = OpTypeInt 32 0
    %0 = OpConstant %uint32 0
    %1 = OpConstant %uint32 1
    %2 = OpConstant %uint32 2
    %3 = OpConstant %uint32 3
    %8 = OpConstant %uint32 8
    %16 = OpConstant %uint32 16
    %1024 = OpConstant %uint32 1024
    %Words = OpTypeArray %uint32 %1024
    %WordsPtr = OpTypePointer Workgroup %Words
    %WordPtr = OpTypePointer Workgroup %uint32
    %words = OpVariable %WordsPtr Workgroup";

/// A compute shader whose `body` has the pointer `%p` into shared memory.
fn shader(declarations: &str, body: &str) -> String {
    format!(
        "OpMemoryModel Logical Vulkan
        OpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 64 1 1
        OpDecorate %special SpecId 0
        {TYPES}
        {declarations}
        %main = OpFunction %void None %Main
        %entry = OpLabel
        %p = OpAccessChain %WordPtr %words %0
        {body}
        OpReturn
        OpFunctionEnd"
    )
}

fn build(text: &str, target: &Target) -> Result<Output, wavesmith::Error> {
    compile(&assemble(text).unwrap(), target, Options::default())
}

fn multiply([a, b, c]: [ComponentType; 3], saturating: bool) -> String {
    let is_signed = |ty| matches!(ty, ComponentType::Sint8 | ComponentType::Sint32);
    let operands: String = [
        (is_signed(a), "|MatrixASignedComponentsKHR"),
        (is_signed(b), "|MatrixBSignedComponentsKHR"),
        (is_signed(c), "|MatrixCSignedComponentsKHR|MatrixResultSignedComponentsKHR"),
        (saturating, "|SaturatingAccumulationKHR"),
    ]
    .into_iter()
    .filter_map(|(applies, text)| applies.then_some(text))
    .collect();
    let types = format!(
        "%A = OpTypeCooperativeMatrixKHR %{a} %3 %16 %16 %0
        %B = OpTypeCooperativeMatrixKHR %{b} %3 %16 %16 %1
        %C = OpTypeCooperativeMatrixKHR %{c} %3 %16 %16 %2"
    );
    let body = format!(
        "%a = OpCooperativeMatrixLoadKHR %A %p %0 %16
        %b = OpCooperativeMatrixLoadKHR %B %p %1 %16
        %c = OpCooperativeMatrixLoadKHR %C %p %1 %16
        %d = OpCooperativeMatrixMulAddKHR %C %a %b %c NoneKHR{operands}
        OpCooperativeMatrixStoreKHR %p %d %1 %16"
    );
    shader(&types, &body)
}

#[test]
fn each_listed_multiply_is_one_instruction() {
    for target in Target::all() {
        let expected = match target.architecture() {
            "RDNA 3" | "RDNA 3.5" => 16,
            "RDNA 4" => 20,
            _ => 0,
        };
        assert_eq!(target.cooperative_matrices().count(), expected, "{target}");
        for (it, lanes) in target.cooperative_matrices().flat_map(|it| [(it, 32), (it, 64)]) {
            let (text, target) = (multiply([it.a, it.b, it.c], it.saturating), target.with_wave_size(lanes));
            let output = build(&text, &target.unwrap()).unwrap_or_else(|error| panic!("{it:?}: {error}"));
            assert_eq!(output.assembly().unwrap().matches("v_wmma_").count(), 1, "{it:?}");
        }
    }
}

#[test]
fn no_other_multiply_compiles() {
    use ComponentType::*;
    let all = [Float16, Float32, Sint8, Sint32, Uint8, Uint32, BFloat16, Float8E4M3, Float8E5M2];
    for target in ["gfx1030", "gfx1100", "gfx1201"].map(|name| name.parse::<Target>().unwrap()) {
        let listed: Vec<_> =
            target.cooperative_matrices().map(|it| ([it.a, it.b, it.c], it.saturating)).collect();
        let triples = all.into_iter().flat_map(|a| all.into_iter().flat_map(move |b| all.map(|c| [a, b, c])));
        for form in
            triples.flat_map(|types| [(types, false), (types, true)]).filter(|it| !listed.contains(it))
        {
            let error = build(&multiply(form.0, form.1), &target).err();
            assert_eq!(error.map(|error| error.kind()), Some(ErrorKind::Unsupported), "{target}: {form:?}");
        }
    }
}

#[test]
fn refusals_name_their_cause() {
    use ComponentType::*;
    let load = |ty: &str, layout: &str| {
        let body = format!("%m = OpCooperativeMatrixLoadKHR %M %p {layout} %16");
        shader(&format!("%M = OpTypeCooperativeMatrixKHR {ty}"), &body)
    };
    let halves = multiply([Float16; 3], false);
    let in_fragment =
        halves.replace("GLCompute", "Fragment").replace("%p = OpAccessChain %WordPtr %words %0", "");
    for (target, text, cause) in [
        ("gfx1030", halves.clone(), "a cooperative matrix on this processor"),
        ("gfx1030", shader("", "%x = OpUndef %bfloat16"), "BFloat16KHR on this processor"),
        ("gfx1100", multiply([Float8E5M2, Float8E5M2, Float32], false), "Float8E5M2EXT on this processor"),
        ("gfx1201", multiply([Float32; 3], false), "multiplying float32 by float32 and adding float32"),
        ("gfx1201", multiply([Uint8, Sint8, Uint32], true), "to give uint32, with saturation"),
        ("gfx1201", load("%float16 %3 %16 %8 %0", "%0"), "of 16 by 8, rather than 16 by 16"),
        ("gfx1201", load("%float16 %2 %16 %16 %0", "%0"), "the scope Workgroup"),
        ("gfx1201", load("%float16 %3 %16 %16 %8", "%0"), "the use 8"),
        ("gfx1201", load("%float16 %3 %16 %16 %0", "%8"), "the layout 8"),
        ("gfx1201", halves.replace("MulAddKHR %C %a %b %c NoneKHR", "ConvertNV %C %a"), "this instruction"),
        (
            "gfx1201",
            halves.replace("CooperativeMatrixMulAddKHR %C %a %b %c NoneKHR", "FConvert %C %a"),
            "the use",
        ),
        ("gfx1201", in_fragment, "outside a compute shader"),
    ] {
        let error =
            build(&text, &target.parse().unwrap()).err().unwrap_or_else(|| panic!("{cause}: accepted"));
        assert!(
            error.kind() == ErrorKind::Unsupported && error.to_string().contains(cause),
            "{cause}: {error}"
        );
    }
}

#[test]
fn a_narrow_float_is_specialised_by_its_value() {
    for (ty, bits, expected) in
        [("bfloat16", "sint16", "0xc020"), ("float8_e4m3", "uint8", "0xc2"), ("float8_e5m2", "uint8", "0xc1")]
    {
        let declarations = format!("%sint16 = OpTypeInt 16 1\n%special = OpSpecConstant %{ty} 0");
        let body =
            format!("%bits = OpBitcast %{bits} %special\n%word = OpUConvert %uint32 %bits\nOpStore %p %word");
        let mut options = Options::default();
        options.specialization = vec![(0, SpecValue::Float(-2.501))];
        let module = assemble(&shader(&declarations, &body)).unwrap();
        let assembly = compile(&module, &"gfx1201".parse().unwrap(), options).unwrap().assembly().unwrap();
        assert!(assembly.contains(expected), "{ty}: {assembly}");
    }
}
