//! GLSL.std.450's functions in each width and float mode, against C's. No bound is wider than Vulkan's.

use anyhow::{Context, Result};
use spirv::{Capability, Decoration, ExecutionMode, GlslStd450Op as Glsl, Op, StorageClass};
use wavesmith::vulkan::{Binding, DescriptorKind, Layout, SetLayout};
use wavesmith::{Compiler, Input, Options, Output};
use wavesmith_emulator::resource::Buffer;
use wavesmith_emulator::{Approximation, Device};

use crate::run::{Row, results_of, to_bytes};
use crate::sweep::Bound::{self, Absolute, Rounded, Ulps, Undefined};
use crate::sweep::{Format, Function, Mode, TARGETS, fraction, report, scaled, split};

const WIDTHS: &[Format] = &[Format::Half, Format::Float, Format::Double];
const APPROXIMATED: &[Format] = &[Format::Half, Format::Float];

#[derive(Default)]
struct Module {
    words: Vec<u32>,
    ids: u32,
}

impl Module {
    fn id(&mut self) -> u32 {
        self.ids += 1;
        self.ids
    }

    fn emit(&mut self, op: Op, operands: &[u32]) {
        self.words.push((operands.len() as u32 + 1) << 16 | op as u32);
        self.words.extend(operands);
    }

    fn declare(&mut self, op: Op, operands: &[u32]) -> u32 {
        let id = self.id();
        self.emit(op, &[&[id], operands].concat());
        id
    }

    fn value(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        self.emit(op, &[&[ty, id], operands].concat());
        id
    }
}

fn text(string: &str) -> Vec<u32> {
    format!("{string}\0\0\0\0")
        .as_bytes()
        .as_chunks()
        .0
        .iter()
        .map(|&bytes| u32::from_le_bytes(bytes))
        .collect()
}

/// A compute shader that applies `op` to each row of one buffer.
fn shader(op: Glsl, arity: usize, mode: Mode) -> Vec<u8> {
    use Capability::*;
    let (m, width, storage) =
        (&mut Module::default(), mode.format.ty().bits(), StorageClass::StorageBuffer as u32);
    let [main, thread, buffer, row, rows, block] = [(); 6].map(|()| m.id());
    let float_modes = [DenormPreserve, DenormFlushToZero, SignedZeroInfNanPreserve];
    for capability in [Shader, Float16, Float64, StorageBuffer16BitAccess].into_iter().chain(float_modes) {
        m.emit(Op::Capability, &[capability as u32]);
    }
    let set = m.declare(Op::ExtInstImport, &text("GLSL.std.450"));
    m.emit(Op::MemoryModel, &[spirv::AddressingModel::Logical as u32, spirv::MemoryModel::GLSL450 as u32]);
    let model = spirv::ExecutionModel::GLCompute as u32;
    m.emit(Op::EntryPoint, &[&[model, main], &text("main")[..], &[thread, buffer]].concat());
    m.emit(Op::ExecutionMode, &[main, ExecutionMode::LocalSize as u32, 64, 1, 1]);
    let denormals =
        if mode.flushes { ExecutionMode::DenormFlushToZero } else { ExecutionMode::DenormPreserve };
    m.emit(Op::ExecutionMode, &[main, denormals as u32, width]);
    if mode.keeps_special_values {
        m.emit(Op::ExecutionMode, &[main, ExecutionMode::SignedZeroInfNanPreserve as u32, width]);
    }
    m.emit(Op::Decorate, &[thread, Decoration::BuiltIn as u32, spirv::BuiltIn::GlobalInvocationId as u32]);
    m.emit(Op::Decorate, &[buffer, Decoration::DescriptorSet as u32, 0]);
    m.emit(Op::Decorate, &[buffer, Decoration::Binding as u32, 0]);
    m.emit(Op::Decorate, &[row, Decoration::ArrayStride as u32, 8]);
    m.emit(Op::Decorate, &[rows, Decoration::ArrayStride as u32, 32]);
    m.emit(Op::Decorate, &[block, Decoration::Block as u32]);
    m.emit(Op::MemberDecorate, &[block, 0, Decoration::Offset as u32, 0]);

    let (void, int) = (m.declare(Op::TypeVoid, &[]), m.declare(Op::TypeInt, &[32, 1]));
    let (float, triple) = (m.declare(Op::TypeFloat, &[width]), m.declare(Op::TypeVector, &[int, 3]));
    let pair = m.declare(Op::TypeStruct, &[float, if op == Glsl::FrexpStruct { int } else { float }]);
    let numbers = [0, 1, 2, 3, 4].map(|number| m.value(Op::Constant, int, &[number]));
    m.emit(Op::TypeArray, &[row, float, numbers[4]]);
    m.emit(Op::TypeRuntimeArray, &[rows, row]);
    m.emit(Op::TypeStruct, &[block, rows]);
    for (variable, class, ty) in [(thread, StorageClass::Input as u32, triple), (buffer, storage, block)] {
        let pointer = m.declare(Op::TypePointer, &[class, ty]);
        m.emit(Op::Variable, &[pointer, variable, class]);
    }
    let (pointer, signature) =
        (m.declare(Op::TypePointer, &[storage, float]), m.declare(Op::TypeFunction, &[void]));

    m.emit(Op::Function, &[void, main, 0, signature]);
    m.declare(Op::Label, &[]);
    let position = m.value(Op::Load, triple, &[thread]);
    let index = m.value(Op::CompositeExtract, int, &[position, 0]);
    let places = [0, 1, 2, 3]
        .map(|column| m.value(Op::AccessChain, pointer, &[buffer, numbers[0], index, numbers[column]]));
    let mut operands = vec![set, op as u32];
    operands.extend(places[..arity].iter().map(|&place| m.value(Op::Load, float, &[place])));
    if op == Glsl::Ldexp {
        operands[3] = m.value(Op::ConvertFToS, int, &[operands[3]]);
    }
    let gives_pair = matches!(op, Glsl::ModfStruct | Glsl::FrexpStruct);
    let mut result = m.value(Op::ExtInst, if gives_pair { pair } else { float }, &operands);
    if gives_pair {
        result = m.value(Op::CompositeExtract, float, &[result, 0]);
    }
    m.emit(Op::Store, &[places[3], result]);
    m.emit(Op::Return, &[]);
    m.emit(Op::FunctionEnd, &[]);
    let header = [spirv::MAGIC_NUMBER, 0x1_0400, 0, m.ids + 1, 0];
    header.iter().chain(&m.words).flat_map(|word| word.to_le_bytes()).collect()
}

fn compile(target: &str, module: &[u8]) -> Result<Output> {
    let mut binding = Binding::new(0, DescriptorKind::StorageBuffer, 0);
    binding.dynamic_entry = Some(1);
    let (mut layout, mut options) = (Layout::default(), Options::default());
    layout.sets.push(SetLayout::new(0, 0, vec![binding]));
    (options.pipeline.layout, options.verify) = (Some(layout), true);
    Ok(Compiler::new().compile(&target.parse()?, Input::SpirV(module), &options)?)
}

fn emulate(output: &Output, rows: &[Row], approximation: Approximation) -> Result<Vec<u64>> {
    let mut device = Device::new(wavesmith_emulator::Options { approximation, ..Default::default() });
    let (program, bytes) = (device.load(output.elf())?, to_bytes(rows));
    let address = device.memory.allocate(&bytes);
    let descriptor = Buffer::raw(address, bytes.len() as u32).encode(program.target().generation());
    device.dispatch_pipeline(&program, [rows.len() as u32 / 64, 1, 1], &[&[0], &descriptor[..]].concat())?;
    results_of(device.memory.read(address, bytes.len())?)
}

fn sweep(formats: &[Format], functions: &[(Glsl, Function)]) {
    let modes = formats.iter().flat_map(|&format| {
        [(false, false), (false, true), (true, false), (true, true)]
            .map(|(flushes, keeps_special_values)| Mode { format, flushes, keeps_special_values })
    });
    report(modes.flat_map(|mode| {
        functions.iter().map(move |&(op, function)| {
            TARGETS.into_iter().try_for_each(|target| {
                compile(target, &shader(op, function.arity, mode))
                    .and_then(|output| mode.check(function, |rows, model| emulate(&output, rows, model)))
                    .with_context(|| format!("{op:?} on {target}, {mode:?}"))
            })
        })
    }));
}

fn unary(exact: fn([f64; 3]) -> f64, bound: fn([f64; 3], Format) -> Bound) -> Function {
    Function { arity: 1, exact, bound }
}

fn defined_if(condition: bool, bound: Bound) -> Bound {
    if condition { bound } else { Undefined }
}

#[test]
fn exact_functions() {
    let unless_zeros =
        |args: [f64; 3], _| defined_if(args.iter().filter(|&&arg| arg == 0.0).count() < 2, Rounded);
    let clamp = Function {
        arity: 3,
        exact: |[x, low, high]| x.max(low).min(high),
        bound: |[x, low, high], _| defined_if(low < high && x != low && x != high, Rounded),
    };
    sweep(
        WIDTHS,
        &[
            (Glsl::RoundEven, Function::rounded(1, |[x, ..]| x.round_ties_even())),
            (Glsl::Trunc, Function::rounded(1, |[x, ..]| x.trunc())),
            (Glsl::Floor, Function::rounded(1, |[x, ..]| x.floor())),
            (Glsl::Ceil, Function::rounded(1, |[x, ..]| x.ceil())),
            (Glsl::Fract, unary(|[x, ..]| x - x.floor(), |_, _| Ulps(2.0))),
            (Glsl::FSign, Function::rounded(1, |[x, ..]| if x == 0.0 { x } else { x.signum() })),
            (Glsl::Length, Function::rounded(1, |[x, ..]| x.abs())),
            (Glsl::Distance, Function::rounded(2, |[x, y, _]| (x - y).abs())),
            (Glsl::Step, Function::rounded(2, |[edge, x, _]| if x < edge { 0.0 } else { 1.0 })),
            (Glsl::ModfStruct, Function::rounded(1, fraction)),
            (Glsl::FrexpStruct, Function::rounded(1, |[x, ..]| split(x)[0])),
            (Glsl::Ldexp, Function::rounded(2, scaled)),
            (Glsl::NMin, Function { arity: 2, exact: |[x, y, _]| x.min(y), bound: unless_zeros }),
            (Glsl::NMax, Function { arity: 2, exact: |[x, y, _]| x.max(y), bound: unless_zeros }),
            (Glsl::NClamp, clamp),
        ],
    );
}

#[test]
fn roots_and_blends() {
    let mix = Function {
        arity: 3,
        exact: |[x, y, weight]| x * (1.0 - weight) + y * weight,
        bound: |[x, y, weight], format| {
            let size = x.abs() + y.abs();
            let is_moderate =
                (format.least_normal() / format.epsilon()..1.0 / format.least_normal()).contains(&size);
            let is_blend = (format.least_normal()..=1.0).contains(&weight);
            let cancels = x * (1.0 - weight) == -y * weight;
            defined_if(is_blend && !cancels && (is_moderate || !x.is_finite()), Absolute(2.0 * size))
        },
    };
    let smooth_step = Function {
        arity: 3,
        exact: |[low, high, x]| {
            let t = ((x - low) / (high - low)).clamp(0.0, 1.0);
            t * t * (3.0 - 2.0 * t)
        },
        // Vulkan's division has no stated precision outside this range.
        bound: |[low, high, x], format| {
            let can_divide = (format.least_normal()..=1.0 / format.least_normal()).contains(&(high - low));
            defined_if(can_divide && !x.is_nan(), Absolute(8.0))
        },
    };
    sweep(
        WIDTHS,
        &[
            (Glsl::Sqrt, unary(|[x, ..]| x.sqrt(), |_, _| Ulps(2.0))),
            (Glsl::InverseSqrt, unary(|[x, ..]| x.sqrt().recip(), |_, _| Ulps(2.0))),
            (Glsl::FMix, mix),
            (Glsl::SmoothStep, smooth_step),
        ],
    );
}

#[test]
fn exponentials_and_logarithms() {
    let pow = Function {
        arity: 2,
        exact: |[x, y, _]| x.powf(y),
        bound: |[x, y, _], _| {
            defined_if(
                x.is_sign_positive() && (x != 0.0 || y > 0.0),
                Ulps(3.0 + 4.0 * (y * x.log2()).abs().min(256.0)),
            )
        },
    };
    sweep(
        APPROXIMATED,
        &[
            (Glsl::Exp, unary(|[x, ..]| x.exp(), |[x, ..], _| Ulps(1.0 + 2.0 * x.abs().min(256.0)))),
            (Glsl::Exp2, unary(|[x, ..]| x.exp2(), |_, _| Ulps(1.0))),
            (Glsl::Log, unary(|[x, ..]| x.ln(), |_, _| Ulps(3.0))),
            (Glsl::Log2, unary(|[x, ..]| x.log2(), |_, _| Ulps(2.0))),
            (Glsl::Pow, pow),
        ],
    );
}

#[test]
fn angles() {
    let turning = |[x, ..]: [f64; 3], _| Absolute(4.0 + x.abs());
    let inverse = |_, format| Ulps(if format == Format::Float { 128.0 } else { 1.0 });
    let away_from_poles = |[x, ..]: [f64; 3], _| defined_if(x.abs() <= 1.0 || !x.is_finite(), Absolute(16.0));
    sweep(
        APPROXIMATED,
        &[
            (Glsl::Radians, unary(|[x, ..]| x.to_radians(), |_, _| Ulps(2.0))),
            (Glsl::Degrees, unary(|[x, ..]| x.to_degrees(), |_, _| Ulps(2.0))),
            (Glsl::Sin, unary(|[x, ..]| x.sin(), turning)),
            (Glsl::Cos, unary(|[x, ..]| x.cos(), turning)),
            (Glsl::Tan, unary(|[x, ..]| x.tan(), away_from_poles)),
            (Glsl::Asin, unary(|[x, ..]| x.asin(), inverse)),
            (Glsl::Acos, unary(|[x, ..]| x.acos(), inverse)),
            (Glsl::Atan, unary(|[x, ..]| x.atan(), inverse)),
            (Glsl::Atan2, Function { arity: 2, exact: |[y, x, _]| y.atan2(x), bound: inverse }),
        ],
    );
}

/// Vulkan derives their precision from formulas that cancel near zero.
#[test]
fn hyperbolic_functions() {
    let growing = |[x, ..]: [f64; 3], _| match x.abs() {
        ..1.0 => Absolute(4.0),
        size => Ulps(4.0 + 2.0 * size.min(256.0)),
    };
    fn area([x, ..]: [f64; 3], _: Format) -> Bound {
        Absolute(4.0 + 4.0 * x.abs().max(1.0).ln())
    }
    let near_one = |[x, ..]: [f64; 3], format| match x {
        ..1.0 => Undefined,
        1.0..1.1 => Absolute(1.0 / (x - 1.0).sqrt()),
        _ => area([x; 3], format),
    };
    sweep(
        APPROXIMATED,
        &[
            (Glsl::Sinh, unary(|[x, ..]| x.sinh(), growing)),
            (Glsl::Cosh, unary(|[x, ..]| x.cosh(), growing)),
            (Glsl::Tanh, unary(|[x, ..]| x.tanh(), |_, _| Absolute(4.0))),
            (Glsl::Asinh, unary(|[x, ..]| x.asinh(), area)),
            (Glsl::Acosh, unary(|[x, ..]| x.acosh(), near_one)),
            (
                Glsl::Atanh,
                unary(
                    |[x, ..]| x.atanh(),
                    |[x, ..], _| if x.abs() > 1.0 { Undefined } else { Absolute(16.0) },
                ),
            ),
        ],
    );
}
