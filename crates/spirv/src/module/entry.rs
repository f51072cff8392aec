//! Entry points and their execution modes.

use std::borrow::Cow;

use spirv::{ExecutionMode, ExecutionModel, FPFastMathMode, Op};
use wavesmith_ir::op::Rounding;
use wavesmith_ir::shader::{DepthPromise, ShaderStage};
use wavesmith_ir::{Denormals, Flags, Type};

use super::decorations::Marks;
use super::ignored;
use super::types::Class;
use crate::Options;
use crate::binary::{HEADER_WORDS, Instruction, Word, locate};
use crate::error::{Cause, Error, Result, invalid, known_bits, name_of, require, unsupported, within};
use crate::reader::Reader;

/// Vulkan devices from AMD report this as `maxComputeWorkGroupInvocations`.
const MAX_WORKGROUP_SIZE: u64 = 1024;

/// What Vulkan allows any float instruction that says nothing else. Real shaders test for infinities and NaNs
/// all the same, so no pass folds a comparison because of these flags.
const DEFAULT_FREEDOM: Flags =
    Flags::CONTRACT.union(Flags::REASSOCIATE).union(Flags::NO_SIGNED_ZEROS).union(Flags::NO_NANS);

/// The bits of a fast-math mode that are understood.
pub(super) const FAST_MATH: FPFastMathMode = ignored::FAST_MATH
    .union(FPFastMathMode::NOT_NAN)
    .union(FPFastMathMode::NOT_INF)
    .union(FPFastMathMode::NSZ)
    .union(FPFastMathMode::FAST)
    .union(FPFastMathMode::ALLOW_CONTRACT)
    .union(FPFastMathMode::ALLOW_REASSOC);

/// An `OpEntryPoint`.
pub struct Declared<'a> {
    pub instruction: Instruction<'a>,
    model: u32,
    pub function: u32,
    pub name: Cow<'a, str>,
    /// The operand at which its variables start.
    pub first_variable: usize,
}

impl Declared<'_> {
    pub fn stage(&self) -> Option<ShaderStage> {
        match ExecutionModel::from_u32(self.model)? {
            ExecutionModel::GLCompute => Some(ShaderStage::Compute),
            ExecutionModel::Vertex => Some(ShaderStage::Vertex),
            ExecutionModel::TessellationControl => Some(ShaderStage::TessellationControl),
            ExecutionModel::TessellationEvaluation => Some(ShaderStage::TessellationEvaluation),
            ExecutionModel::Geometry => Some(ShaderStage::Geometry),
            ExecutionModel::TaskEXT => Some(ShaderStage::Task),
            ExecutionModel::MeshEXT => Some(ShaderStage::Mesh),
            ExecutionModel::Fragment => Some(ShaderStage::Fragment),
            ExecutionModel::RayGenerationKHR => Some(ShaderStage::RayGeneration),
            ExecutionModel::IntersectionKHR => Some(ShaderStage::Intersection),
            ExecutionModel::AnyHitKHR => Some(ShaderStage::AnyHit),
            ExecutionModel::ClosestHitKHR => Some(ShaderStage::ClosestHit),
            ExecutionModel::MissKHR => Some(ShaderStage::Miss),
            ExecutionModel::CallableKHR => Some(ShaderStage::Callable),
            _ => None,
        }
    }

    fn describe(&self) -> String {
        format!("`{}` ({})", self.name.escape_debug(), name_of(self.model, ExecutionModel::from_u32))
    }
}

pub fn declared(words: &[Word]) -> std::result::Result<Vec<Declared<'_>>, Error> {
    let (mut entries, mut offset) = (Vec::new(), HEADER_WORDS);
    while (offset as usize) < words.len() {
        let located = |cause: Box<Cause>| locate(words, offset, *cause);
        let inst = Instruction::at(words, offset).map_err(located)?;
        match inst.op {
            Op::EntryPoint => entries.push(parse(inst).map_err(located)?),
            Op::Capability | Op::Extension | Op::ExtInstImport | Op::MemoryModel | Op::Nop => {}
            _ => break,
        }
        offset = inst.end();
    }
    Ok(entries)
}

fn parse(instruction: Instruction) -> Result<Declared> {
    let (name, first_variable) = instruction.string(2)?;
    let (model, function) = (instruction.word(0)?, instruction.word(1)?);
    Ok(Declared { instruction, model, function, name, first_variable })
}

/// The one entry point that the options leave.
pub fn choose<'a>(
    words: &'a [Word],
    options: &Options,
) -> std::result::Result<(Declared<'a>, ShaderStage), Error> {
    let mut entries = declared(words)?;
    let is_wanted = |entry: &Declared| {
        options.entry.is_none_or(|name| name == entry.name)
            && options.stage.is_none_or(|stage| Some(stage) == entry.stage())
    };
    let count = entries.iter().filter(|entry| is_wanted(entry)).count();
    if let (1, Some(index)) = (count, entries.iter().position(is_wanted)) {
        let entry = entries.swap_remove(index);
        let Some(stage) = entry.stage() else {
            let what = format!("the {} stage", name_of(entry.model, ExecutionModel::from_u32));
            return Err(locate(words, entry.instruction.offset, Cause::Unsupported(what)));
        };
        return Ok((entry, stage));
    }
    if entries.is_empty() {
        return Err(Cause::Invalid("the module has no entry point".to_owned()).into());
    }
    let known = entries.iter().map(Declared::describe).collect::<Vec<_>>().join(", ");
    let stage = options.stage.map_or_else(String::new, |stage| format!("{stage} "));
    let name = options.entry.map_or_else(String::new, |name| format!(" named `{}`", name.escape_debug()));
    Err(Cause::Options(match count {
        0 => format!("there is no {stage}entry point{name}; the module has {known}"),
        _ => format!("the module has several {stage}entry points{name}; choose one of {known}"),
    })
    .into())
}

/// Which invocations of a workgroup take derivatives together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DerivativeGroup {
    /// Squares of their ids.
    Quads,
    /// Four consecutive indices.
    Linear,
}

/// What the execution modes say about the code.
pub struct Modes {
    /// The offsets of the entry point's modes, which wait until the constants are known.
    pub pending: Vec<u32>,
    /// From the constant that is decorated `WorkgroupSize`, which wins over the modes.
    pub workgroup_size: Option<[u32; 3]>,
    /// Conversions must round to nearest even; without this either direction will do.
    pub rounds_to_nearest: bool,
    /// The decorations of transform feedback count.
    pub has_feedback: bool,
    /// The rounding that is asked for at 32 bits, and at the other widths.
    rounding: [Option<Rounding>; 2],
    pub derivative_group: Option<DerivativeGroup>,
    /// Helper lanes must take part in subgroup operations.
    pub keeps_helpers: bool,
    /// By `Type`: what float instructions of that width may do.
    freedom: [Flags; Type::ALL.len()],
    precision: Flags,
}

impl Default for Modes {
    fn default() -> Modes {
        Modes {
            pending: Vec::new(),
            workgroup_size: None,
            rounds_to_nearest: false,
            has_feedback: false,
            rounding: [None; 2],
            derivative_group: None,
            keeps_helpers: false,
            freedom: [DEFAULT_FREEDOM; Type::ALL.len()],
            precision: Flags::APPROXIMATE | Flags::RECIPROCAL,
        }
    }
}

impl Modes {
    /// How results of this width must round, if that matters.
    pub fn rounding(&self, width: Type) -> Option<Rounding> {
        self.rounding[usize::from(width != Type::B32)]
    }
}

fn fast_math_flags(bits: u32) -> Flags {
    let mode = FPFastMathMode::from_bits_truncate(bits);
    let pairs = [
        (FPFastMathMode::NOT_NAN, Flags::NO_NANS),
        (FPFastMathMode::NOT_INF, Flags::NO_INFS),
        (FPFastMathMode::NSZ, Flags::NO_SIGNED_ZEROS),
        (FPFastMathMode::ALLOW_CONTRACT, Flags::CONTRACT),
        (FPFastMathMode::ALLOW_REASSOC, Flags::REASSOCIATE),
    ];
    pairs
        .into_iter()
        .filter(|pair| mode.intersects(pair.0 | FPFastMathMode::FAST))
        .map(|pair| pair.1)
        .collect()
}

/// The operand of a mode that applies to one width.
fn float_width(mode: Instruction) -> Result<Type> {
    match Type::from_bits(mode.word(2)?) {
        Some(width) if width >= Type::B16 => Ok(width),
        _ => unsupported(format_args!("a mode for floats of {} bits", mode.word(2)?)),
    }
}

impl Reader<'_> {
    /// The flags for the float arithmetic that computes `id` at `width`.
    #[inline]
    pub fn float_flags(&self, id: u32, width: Type) -> Flags {
        let decorations = self.decorations(id);
        let mut flags = decorations.fast_math.map_or(self.modes.freedom[width as usize], fast_math_flags);
        if decorations.marks.contains(Marks::NO_CONTRACTION) || self.annotations.has_invariant {
            flags -= Flags::CONTRACT | Flags::REASSOCIATE | Flags::NO_NANS;
        }
        flags | self.modes.precision
    }

    pub fn apply_execution_modes(&mut self) -> Result<()> {
        self.code.func.attributes.f32_denormals = Denormals::Flush;
        let mut wide_denormals = None;
        for offset in std::mem::take(&mut self.modes.pending) {
            let inst = self.fetch(offset)?;
            self.apply_mode(inst, &mut wide_denormals)?;
        }
        self.offset = self.entry.instruction.offset;
        let attributes = &mut self.code.func.attributes;
        attributes.f16_f64_denormals = wide_denormals.unwrap_or(Denormals::Preserve);
        if !self.interface.stage.has_workgroups() {
            attributes.workgroup_size = None;
            return require(self.modes.derivative_group.is_none(), "only a workgroup has derivative groups");
        }
        attributes.workgroup_size = self.modes.workgroup_size.or(attributes.workgroup_size);
        let Some(size) = attributes.workgroup_size else { return invalid("it has no workgroup size") };
        require(!size.contains(&0), "its workgroup size is 0; a specialisation constant may need a value")?;
        let lanes = size.iter().fold(1u64, |lanes, &extent| lanes.saturating_mul(extent.into()));
        within(lanes, MAX_WORKGROUP_SIZE, "the workgroup size")?;
        attributes.max_workgroup_size = Some(lanes as u32);
        attributes.uniform_workgroups = true;
        require(
            self.modes.derivative_group != Some(DerivativeGroup::Quads) || (size[0] | size[1]) & 1 == 0,
            "derivatives in quads need a workgroup of even width and height",
        )
    }

    fn apply_mode(&mut self, inst: Instruction, wide_denormals: &mut Option<Denormals>) -> Result<()> {
        use ExecutionMode::*;
        let number = inst.word(1)?;
        match ExecutionMode::from_u32(number) {
            Some(mode @ (LocalSize | LocalSizeId)) => {
                let mut size = [inst.word(2)?, inst.word(3)?, inst.word(4)?];
                for extent in size.iter_mut().filter(|_| mode == LocalSizeId) {
                    *extent = self.small_constant(*extent)?;
                }
                self.code.func.attributes.workgroup_size = Some(size);
            }
            Some(mode @ (DenormPreserve | DenormFlushToZero)) => {
                let denormals = if mode == DenormPreserve { Denormals::Preserve } else { Denormals::Flush };
                self.interface.demands_denormals[usize::from(float_width(inst)? != Type::B32)] = true;
                if float_width(inst)? != Type::B32 {
                    if wide_denormals.replace(denormals).is_some_and(|other| other != denormals) {
                        return unsupported("having different denormal modes at 16 and 64 bits");
                    }
                } else if denormals == Denormals::Preserve {
                    // The hardware's approximations would flush.
                    self.code.func.attributes.f32_denormals = denormals;
                    self.modes.precision = Flags::RELAXED;
                }
            }
            Some(SignedZeroInfNanPreserve) => {
                self.modes.freedom[float_width(inst)? as usize] -=
                    Flags::NO_SIGNED_ZEROS | Flags::REASSOCIATE | Flags::NO_NANS;
            }
            Some(FPFastMathDefault) => {
                let ty = self.types[self.type_of(inst.word(2)?)?];
                require(matches!(ty.class, Class::Float | Class::Encoded(_)), "its type is not a float")?;
                let bits = self.small_constant(inst.word(3)?)?;
                known_bits!(FPFastMathMode, bits, FAST_MATH)?;
                if ty.class == Class::Float {
                    self.modes.freedom[ty.width as usize] = fast_math_flags(bits);
                }
            }
            Some(ContractionOff) => self.modes.freedom.iter_mut().for_each(|flags| *flags -= Flags::CONTRACT),
            // No other stage can be the last before the rasteriser.
            Some(Xfb)
                if matches!(
                    self.interface.stage,
                    ShaderStage::Vertex | ShaderStage::TessellationEvaluation | ShaderStage::Geometry
                ) =>
            {
                self.modes.has_feedback = true
            }
            Some(Xfb) if self.interface.stage == ShaderStage::TessellationControl => {}
            Some(mode @ (RoundingModeRTE | RoundingModeRTZ)) => {
                let rounding = if mode == RoundingModeRTE { Rounding::Nearest } else { Rounding::TowardZero };
                let stated = &mut self.modes.rounding[usize::from(float_width(inst)? != Type::B32)];
                if stated.replace(rounding).is_some_and(|other| other != rounding) {
                    return unsupported("having different rounding modes at 16 and 64 bits, or at one width");
                }
                self.modes.rounds_to_nearest |= mode == RoundingModeRTE;
                let attributes = &mut self.code.func.attributes;
                [attributes.f32_toward_zero, attributes.f16_f64_toward_zero] =
                    self.modes.rounding.map(|rounding| rounding == Some(Rounding::TowardZero));
            }
            Some(DerivativeGroupQuadsKHR) => self.modes.derivative_group = Some(DerivativeGroup::Quads),
            Some(DerivativeGroupLinearKHR) => self.modes.derivative_group = Some(DerivativeGroup::Linear),
            Some(EarlyFragmentTests) => self.interface.early_fragment_tests = true,
            // The hardware always keeps the order, and a whole pixel's turn serves each of its samples.
            Some(
                PixelInterlockOrderedEXT
                | PixelInterlockUnorderedEXT
                | SampleInterlockOrderedEXT
                | SampleInterlockUnorderedEXT,
            ) => self.interface.interlocks = self.is_fragment(),
            Some(PostDepthCoverage) => self.interface.post_depth_coverage = true,
            Some(DepthLess) => self.interface.depth_promise = DepthPromise::Less,
            Some(DepthGreater) => self.interface.depth_promise = DepthPromise::Greater,
            // Lanes always reconverge as early as they can.
            Some(RequireFullQuadsKHR | MaximallyReconvergesKHR) => {
                self.modes.keeps_helpers = self.is_fragment()
            }
            Some(mode) if ignored::execution_mode(mode) || self.apply_primitive_mode(mode, inst)? => {}
            _ => {
                let name = name_of(number, ExecutionMode::from_u32);
                return unsupported(format_args!("the execution mode {name}"));
            }
        }
        Ok(())
    }
}
