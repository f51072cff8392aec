//! A pixel's input VGPRs, and the interpolation of its attributes.

use wavesmith_elf::pal::{
    GraphicsRegisters, PaScShaderControl, PointSpriteSelect, PsInputs, SpiBarycCntl, SpiInterpControl,
    SpiPsInControl, SpiPsInputCntl,
};
use wavesmith_ir::op::stage::{BuiltIn, BuiltInPart, Interpolation, PortBank, Sampling, Weight};
use wavesmith_ir::op::{Attribute, Axis, Derivative, Dpp, FloatCond, IntCond, StageOp};
use wavesmith_ir::{Location, Op, PixelInputs, Type, Value};
use wavesmith_isa::registers::pa_cl_vs_out_cntl::USE_VTX_VRS_RATE;
use wavesmith_isa::registers::spi_shader_pgm_rsrc1_ps::LOAD_PROVOKING_VTX;
use wavesmith_isa::{Feature, Target};

use super::{barycentrics, interlock};
use crate::description::{Primitives, Varying};
use crate::lowering::Lowering;
use crate::varyings::{self, MAX_SLOTS, Slots};
use crate::{Result, within};

/// A bit of `SPI_PS_INPUT_ENA`.
#[derive(Clone, Copy, PartialEq)]
struct Input(u8);

impl Input {
    const PERSPECTIVE_SAMPLE: Input = Input(0);
    const PERSPECTIVE_CENTER: Input = Input(1);
    const PULL_MODEL: Input = Input(3);
    const LINEAR_SAMPLE: Input = Input(4);
    const POSITION_X: Input = Input(8);
    const POSITION_Z: Input = Input(10);
    const POSITION_W: Input = Input(11);
    const FRONT_FACE: Input = Input(12);
    const ANCILLARY: Input = Input(13);
    const COVERAGE: Input = Input(14);
    const PIXEL: Input = Input(15);

    /// The VGPRs that each input takes.
    const SIZES: [u8; 16] = [2, 2, 2, 3, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1];

    /// The weights of a triangle's second and third vertex.
    fn weights(interpolation: Interpolation, sampling: Sampling) -> Option<Input> {
        let Input(first) = match interpolation {
            Interpolation::Flat | Interpolation::PerVertex | Interpolation::Explicit => return None,
            Interpolation::Perspective => Input::PERSPECTIVE_SAMPLE,
            Interpolation::Linear => Input::LINEAR_SAMPLE,
        };
        Some(Input(match sampling {
            Sampling::Sample => first,
            Sampling::Centroid => first + 2,
            _ => first + 1,
        }))
    }

    fn bit(self) -> u16 {
        1 << self.0
    }
}

/// The sample's number, in `Input::ANCILLARY`; and where the layer starts there.
const SAMPLE_FIELD: [u32; 2] = [8, 4];
const LAYER_OFFSET: u32 = 16;
/// Likewise, where the two bits start that hold the logarithm of the fragment's width, and of its height.
const RATE_OFFSETS: [u32; 2] = [2, 4];
/// In `SPI_PS_INPUT_CNTL`: the attribute comes from no slot, and is zero. A flat one gives the values of all three vertices.
const NO_SLOT: u8 = 1 << 5;
/// The term of `InterpMov` that is each vertex's value. That of a flat attribute is the first.
const VERTEX_TERMS: [u8; 3] = [2, 0, 1];
/// A value of `SPI_BARYC_CNTL.POS_FLOAT_LOCATION`.
const POSITION_AT_SAMPLE: u8 = 2;

/// What one attribute of the pixel shader is set up from.
#[derive(Clone, Copy, PartialEq)]
struct Source {
    /// `None` for the point coordinate.
    varying: Option<Varying>,
    /// `Perspective` stands for `Linear` too.
    interpolation: Interpolation,
}

impl Source {
    fn is_of_primitive(&self, slots: &Slots) -> bool {
        let slot = self.varying.and_then(|varying| slots.find(varying));
        slot.is_some_and(|slot| slots.of(PortBank::PrimitiveOutput).contains(&slot))
    }
}

/// One component of an attribute, and how it is interpolated.
#[derive(Clone, Copy)]
struct Read {
    source: Source,
    component: u8,
    interpolation: Interpolation,
    sampling: Sampling,
}

impl Read {
    fn of(op: StageOp) -> Option<Read> {
        let carried = varyings::component(op);
        let (component, interpolation, sampling) = match op {
            StageOp::Input(varying) => (varying.component, varying.interpolation, varying.sampling),
            StageOp::ReadBuiltIn(part) => match part.built_in {
                BuiltIn::PointCoord | BuiltIn::ClipDistance | BuiltIn::CullDistance => {
                    (part.index % 4, Interpolation::Perspective, Sampling::Center)
                }
                _ => (carried?.1, Interpolation::Flat, Sampling::Center),
            },
            _ => return None,
        };
        let source = Source {
            varying: carried.map(|pair| pair.0),
            interpolation: if interpolation == Interpolation::Linear {
                Interpolation::Perspective
            } else {
                interpolation
            },
        };
        Some(Read { source, component, interpolation, sampling })
    }
}

pub(super) struct Inputs {
    enabled: u16,
    attributes: Vec<Source>,
    primitive_mask: Location,
    /// The SGPRs that follow it, where they are needed.
    pub collision: Option<Location>,
    rotations: Option<Location>,
    per_sample: bool,
    mends_depth: bool,
}

/// The inputs that a built-in is computed from.
fn inputs_of(part: BuiltInPart, per_sample: bool) -> u16 {
    match part.built_in {
        BuiltIn::FragCoord | BuiltIn::SamplePosition => Input::POSITION_X.bit() << part.index,
        BuiltIn::PixelCoord => Input::PIXEL.bit(),
        BuiltIn::PullModel => Input::PULL_MODEL.bit(),
        BuiltIn::ShadingRate | BuiltIn::FragmentSize => Input::ANCILLARY.bit(),
        BuiltIn::FrontFacing => Input::FRONT_FACE.bit(),
        BuiltIn::SampleId | BuiltIn::Layer | BuiltIn::AttachmentLayer => Input::ANCILLARY.bit(),
        BuiltIn::SampleMask if per_sample => Input::COVERAGE.bit() | Input::ANCILLARY.bit(),
        BuiltIn::SampleMask => Input::COVERAGE.bit(),
        _ => 0,
    }
}

impl Inputs {
    pub fn new(lowering: &mut Lowering) -> Result<Inputs> {
        let per_sample = lowering.interface.per_sample || lowering.pipeline.multisample.sample_shading;
        let mut enabled =
            lowering.needs.built_ins().fold(0, |enabled, part| enabled | inputs_of(part, per_sample));
        let mut attributes = Vec::new();
        for read in lowering.needs.operations.iter().filter_map(|operation| Read::of(operation.1)) {
            enabled |=
                Input::weights(read.interpolation, sampling(read.sampling, lowering)).map_or(0, Input::bit);
            attributes.extend(Some(read.source).filter(|source| !attributes.contains(source)));
        }
        // gfx10.3 takes those of the primitive last.
        attributes.sort_by_key(|source| source.is_of_primitive(lowering.slots));
        let mut is_ordered = false;
        for &(_, op) in &lowering.needs.operations {
            if let StageOp::Weight(weight) = op {
                enabled |= weight_input(weight, lowering).bit();
                is_ordered |= !weight.explicit;
            }
        }
        if is_ordered || attributes.iter().any(|source| source.interpolation == Interpolation::PerVertex) {
            lowering.require_field(LOAD_PROVOKING_VTX, "`BaryCoordKHR` or `PerVertexKHR`")?;
        }
        let reads_rate = lowering.needs.reads(BuiltIn::ShadingRate);
        if reads_rate {
            lowering.require_field(USE_VTX_VRS_RATE, "`ShadingRateKHR`")?;
        }
        let mends_depth = lowering.target.has_feature(Feature::CoarseDepthBug)
            && (reads_rate || lowering.plan.shades_coarsely)
            && enabled & Input::POSITION_Z.bit() != 0;
        enabled |= if mends_depth { Input::ANCILLARY.bit() } else { 0 };
        within(attributes.len() as u64, MAX_SLOTS as u64, "the number of attributes")?;
        // The hardware hangs without some weights, and computes w along with the perspective ones.
        let required =
            if enabled & Input::POSITION_W.bit() != 0 { Input::LINEAR_SAMPLE } else { Input::POSITION_X };
        if enabled & (required.bit() - 1) == 0 {
            enabled |= Input::PERSPECTIVE_CENTER.bit();
        }
        let func = &mut *lowering.code.func;
        func.attributes.pixel_inputs = PixelInputs { addressed: enabled, enabled };
        let mut next_sgpr = || {
            func.attributes.input_sgprs += 1;
            Location::Sgpr(func.attributes.input_sgprs - 1)
        };
        let primitive_mask = next_sgpr();
        let collision =
            (lowering.interface.interlocks && interlock::polls(lowering.target)).then(&mut next_sgpr);
        let rotations = (is_ordered && lowering.plan.rasterised == Primitives::Triangles).then(next_sgpr);
        Ok(Inputs { enabled, attributes, primitive_mask, collision, rotations, per_sample, mends_depth })
    }

    pub fn describe(&self, registers: &mut GraphicsRegisters, slots: &Slots, target: Target) {
        let is_marked = target.has_feature(Feature::AttributeRing);
        let counted_apart =
            self.attributes.iter().filter(|source| !is_marked && source.is_of_primitive(slots)).count();
        let control = |source: &Source| match source.varying.and_then(|varying| slots.find(varying)) {
            Some(slot) if source.is_of_primitive(slots) => {
                SpiPsInputCntl { offset: slot as u8, prim_attr: is_marked, ..Default::default() }
            }
            Some(slot) => {
                let rotate_pc_ptr = source.interpolation == Interpolation::PerVertex;
                let by_vertex = rotate_pc_ptr || source.interpolation == Interpolation::Explicit;
                SpiPsInputCntl {
                    offset: slot as u8 | if by_vertex { NO_SLOT } else { 0 },
                    flat_shade: source.interpolation != Interpolation::Perspective,
                    rotate_pc_ptr,
                    ..Default::default()
                }
            }
            None => SpiPsInputCntl {
                offset: NO_SLOT,
                pt_sprite_tex: source.varying.is_none(),
                ..Default::default()
            },
        };
        registers.spi_ps_input_cntl = self.attributes.iter().map(control).collect();
        registers.spi_ps_input_ena = Some(PsInputs::from_bits(self.enabled.into()));
        registers.spi_ps_input_addr = registers.spi_ps_input_ena;
        let centroids = [Interpolation::Perspective, Interpolation::Linear]
            .map(|kind| Input::weights(kind, Sampling::Centroid));
        registers.spi_ps_in_control = Some(SpiPsInControl {
            num_interps: (self.attributes.len() - counted_apart) as u8,
            num_prim_interp: Some(counted_apart as u8).filter(|&count| count > 0),
            param_gen: false,
            // Else the hardware leaves the centroid out for a fully covered wave, for the shader to fill in.
            bc_optimize_disable: centroids.into_iter().flatten().any(|input| self.enabled & input.bit() != 0),
        });
        let pos_float_location = if self.per_sample { POSITION_AT_SAMPLE } else { 0 };
        registers.spi_baryc_cntl = Some(SpiBarycCntl { pos_float_location, front_face_all_bits: false });
        registers.ps_iter_sample = Some(self.per_sample);
        registers.ps_load_provoking_vtx = self.rotations.map(|_| true);
        registers.pa_sc_shader_control =
            self.collision.map(|_| PaScShaderControl { load_collision_waveid: true });
        registers.spi_interp_control = Some(SpiInterpControl {
            point_sprite_ena: self.attributes.iter().any(|source| source.varying.is_none()),
            point_sprite_override_x: Some(PointSpriteSelect::S),
            point_sprite_override_y: Some(PointSpriteSelect::T),
            point_sprite_override_z: Some(PointSpriteSelect::Zero),
            point_sprite_override_w: Some(PointSpriteSelect::One),
        });
    }

    /// The `index`th VGPR of an input.
    fn vgpr(&self, lowering: &mut Lowering, input: Input, index: u8) -> Value {
        let before = (0..input.0).filter(|&other| self.enabled & Input(other).bit() != 0);
        let first: u8 = before.map(|other| Input::SIZES[usize::from(other)]).sum();
        lowering.register(Location::Vgpr(first + index))
    }

    fn sample_id(&self, lowering: &mut Lowering) -> Value {
        let ancillary = self.vgpr(lowering, Input::ANCILLARY, 0);
        lowering.field(ancillary, SAMPLE_FIELD[0], SAMPLE_FIELD[1])
    }

    /// The logarithm of the fragment's extent in pixels.
    fn rate(&self, lowering: &mut Lowering, axis: u8) -> Value {
        let ancillary = self.vgpr(lowering, Input::ANCILLARY, 0);
        lowering.field(ancillary, RATE_OFFSETS[usize::from(axis)], 2)
    }

    /// A wide fragment gets the depth of a point a sixteenth of its width to the left.
    fn mended_depth(&self, lowering: &mut Lowering, depth: Value) -> Value {
        let (rate, code) = (self.rate(lowering, 0), &mut lowering.code);
        let is_wide = code.op_imm(Op::ICmp(IntCond::Eq), rate, 1);
        let args = [
            code.op(Op::Derivative(Derivative { axis: Axis::X, fine: true }), &[depth]),
            code.f32(1.0 / 16.0),
            depth,
        ];
        let moved = code.op(Op::FMulAdd, &args);
        code.select(is_wide, moved, depth)
    }

    pub fn weight(&self, lowering: &mut Lowering, weight: Weight, args: &[Value]) -> Value {
        let (input, offset) = (weight_input(weight, lowering), offset(lowering, weight.sampling, args));
        let read = |lowering: &mut Lowering, index| {
            let value = self.vgpr(lowering, input, index);
            offset.map_or(value, |offset| moved(lowering, value, offset))
        };
        let mut weights = [0, 1].map(|index| read(lowering, index));
        if input == Input::PULL_MODEL {
            let inverse_w = read(lowering, 2);
            let w = lowering.code.op(Op::Rcp, &[inverse_w]);
            weights = weights.map(|over_w| lowering.code.op(Op::FMul, &[over_w, w]));
        }
        let rotations = self.rotations.map(|sgpr| lowering.register(sgpr));
        barycentrics::coordinate(lowering, weight, weights, lowering.plan.rasterised, rotations)
    }

    pub fn built_in(&self, lowering: &mut Lowering, part: BuiltInPart) -> Value {
        if let Some(value) = self.read(lowering, StageOp::ReadBuiltIn(part), &[]) {
            return value;
        }
        match part.built_in {
            BuiltIn::FragCoord | BuiltIn::SamplePosition => {
                let position = self.vgpr(lowering, Input(Input::POSITION_X.0 + part.index), 0);
                match (part.built_in, part.index) {
                    (BuiltIn::SamplePosition, _) => lowering.code.op(Op::Fract, &[position]),
                    (_, 3) => lowering.code.op(Op::Rcp, &[position]),
                    (_, 2) if self.mends_depth => {
                        lowering.at_entry(|lowering| self.mended_depth(lowering, position))
                    }
                    _ => position,
                }
            }
            BuiltIn::PullModel => self.vgpr(lowering, Input::PULL_MODEL, part.index),
            BuiltIn::ShadingRate => {
                let [width, height] = [0, 1].map(|axis| self.rate(lowering, axis));
                lowering.pack(height, width, 2)
            }
            BuiltIn::FragmentSize if USE_VTX_VRS_RATE.exists(lowering.target.generation()) => {
                let args = [lowering.code.u32(1), self.rate(lowering, part.index)];
                lowering.code.op(Op::Shl, &args)
            }
            BuiltIn::FragmentInvocations if self.per_sample => {
                lowering.code.u32(lowering.pipeline.multisample.sample_positions().len() as u32)
            }
            BuiltIn::FragmentSize | BuiltIn::FragmentInvocations => lowering.code.u32(1),
            BuiltIn::PixelCoord => {
                let pixel = self.vgpr(lowering, Input::PIXEL, 0);
                lowering.field(pixel, 16 * u32::from(part.index), 16)
            }
            BuiltIn::FrontFacing => {
                let (face, zero) = (self.vgpr(lowering, Input::FRONT_FACE, 0), lowering.code.f32(0.0));
                let is_front = lowering.code.fcmp(FloatCond::Ogt, face, zero);
                lowering.code.resize(is_front, Type::B32, false)
            }
            BuiltIn::SampleId => self.sample_id(lowering),
            BuiltIn::Layer | BuiltIn::AttachmentLayer => {
                let ancillary = self.vgpr(lowering, Input::ANCILLARY, 0);
                lowering.field(ancillary, LAYER_OFFSET, lowering.target.properties().layer_bits)
            }
            BuiltIn::SampleMask if self.per_sample => {
                // The hardware gives the whole pixel's coverage.
                let (one, sample) = (lowering.code.u32(1), self.sample_id(lowering));
                let masks =
                    [self.vgpr(lowering, Input::COVERAGE, 0), lowering.code.op(Op::Shl, &[one, sample])];
                lowering.code.op(Op::And, &masks)
            }
            BuiltIn::SampleMask => self.vgpr(lowering, Input::COVERAGE, 0),
            _ => lowering.common_built_in(part),
        }
    }

    /// The value of an operation that reads an attribute.
    pub fn read(&self, lowering: &mut Lowering, op: StageOp, args: &[Value]) -> Option<Value> {
        let read = Read::of(op)?;
        let index = self.attributes.iter().position(|&source| source == read.source).unwrap_or(0) as u8;
        let attribute = Attribute { index, channel: read.component, ..Attribute::default() };
        let mask = lowering.register(self.primitive_mask);
        let weights = Input::weights(read.interpolation, sampling(read.sampling, lowering)).map(|input| {
            let weights = [0, 1].map(|index| self.vgpr(lowering, input, index));
            let offset = offset(lowering, read.sampling, args);
            offset.map_or(weights, |offset| weights.map(|weight| moved(lowering, weight, offset)))
        });
        let vertex = args.first().filter(|_| read.sampling == Sampling::AtVertex);
        let vertex = vertex.and_then(|&vertex| lowering.code.func.as_constant(vertex)).unwrap_or(0) as u8;
        Some(match weights {
            _ if lowering.target.has_parameter_loads() => {
                from_parameters(lowering, attribute, mask, weights, vertex, args.is_empty())
            }
            None => lowering.code.op(
                Op::InterpMov(Attribute { term: VERTEX_TERMS[usize::from(vertex)], ..attribute }),
                &[mask],
            ),
            Some([i, j]) => {
                let partial = lowering.code.op(Op::InterpP1(attribute), &[i, mask]);
                lowering.code.op(Op::InterpP2(attribute), &[partial, j, mask])
            }
        })
    }
}

/// Where a read is interpolated. When the pipeline asks for sample shading, everything moves to the sample.
fn sampling(declared: Sampling, lowering: &Lowering) -> Sampling {
    match declared {
        Sampling::Center | Sampling::Centroid if lowering.pipeline.multisample.sample_shading => {
            Sampling::Sample
        }
        sampling => sampling,
    }
}

/// Only what is divided by w changes evenly across the screen, so an offset starts from that.
fn weight_input(weight: Weight, lowering: &Lowering) -> Input {
    match (weight.interpolation, sampling(weight.sampling, lowering)) {
        (Interpolation::Perspective, Sampling::AtSample | Sampling::AtOffset) => Input::PULL_MODEL,
        (interpolation, sampling) => {
            Input::weights(interpolation, sampling).unwrap_or(Input::PERSPECTIVE_CENTER)
        }
    }
}

/// The distance from the pixel's centre that the operands of a read ask for.
fn offset(lowering: &mut Lowering, sampling: Sampling, args: &[Value]) -> Option<[Value; 2]> {
    match (sampling, args) {
        (Sampling::AtOffset, &[x, y]) => Some([x, y]),
        (Sampling::AtSample, &[sample]) => Some([0, 1].map(|axis| sample_offset(lowering, sample, axis))),
        _ => None,
    }
}

/// A parameter load spreads an attribute's terms over a quad, and all four lanes must keep them until they are
/// read. So both happen in the entry block, unless the weights are only known later. Without weights it gives one vertex's value.
fn from_parameters(
    lowering: &mut Lowering,
    attribute: Attribute,
    mask: Value,
    weights: Option<[Value; 2]>,
    vertex: u8,
    is_early: bool,
) -> Value {
    let terms = lowering.at_entry(|lowering| lowering.code.op(Op::ParamLoad(attribute), &[mask]));
    let term = |lowering: &mut Lowering, lane: u8| {
        lowering.at_entry(|Lowering { code, .. }| {
            let spread = code.op(Op::Dpp(Dpp::quad([lane; 4])), &[code.func.undef(Type::B32), terms]);
            code.op(Op::Wqm, &[spread])
        })
    };
    match weights {
        None => term(lowering, vertex),
        Some([i, j]) if is_early => lowering.at_entry(|Lowering { code, .. }| {
            let partial = code.op(Op::InterpP10(attribute), &[terms, i, terms]);
            code.op(Op::InterpP20(attribute), &[terms, j, partial])
        }),
        Some(weights) => weights.into_iter().zip(1..).fold(term(lowering, 0), |sum, (weight, lane)| {
            let term = term(lowering, lane);
            lowering.code.op(Op::Fma, &[term, weight, sum])
        }),
    }
}

/// A weight at an offset from the pixel's centre. Its slopes are taken where quads are still whole.
fn moved(lowering: &mut Lowering, weight: Value, offset: [Value; 2]) -> Value {
    [Axis::X, Axis::Y].into_iter().zip(offset).fold(weight, |moved, (axis, distance)| {
        let derivative = Op::Derivative(Derivative { axis, fine: true });
        let slope = lowering.at_entry(|lowering| lowering.code.op(derivative, &[weight]));
        lowering.code.op(Op::FMulAdd, &[slope, distance, moved])
    })
}

/// A sample's distance from the pixel's centre, looked up in a constant of four bits for each sample.
fn sample_offset(lowering: &mut Lowering, sample: Value, axis: usize) -> Value {
    let positions = lowering.pipeline.multisample.sample_positions();
    let table = positions.iter().rev().fold(0, |table, position| table << 4 | u64::from(position[axis]));
    let code = &mut lowering.code;
    let table = code.constant(if positions.len() > 8 { Type::B64 } else { Type::B32 }, table);
    let shift = code.op_imm(Op::Shl, sample, 2);
    let moved = code.op(Op::LShr, &[table, shift]);
    let low = code.resize(moved, Type::B32, false);
    let sixteenths = code.op_imm(Op::And, low, 15);
    let args = [code.typed(Op::UToF, Type::B32, &[sixteenths]), code.f32(1.0 / 16.0), code.f32(-0.5)];
    code.op(Op::FMulAdd, &args)
}
