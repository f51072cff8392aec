//! How each convention receives its parameters and returns its result.

use smallvec::SmallVec;
use wavesmith_ir::op::{Access, MemFlags, Space, SystemValue};
use wavesmith_ir::{
    ArgAccess, ArgKind, ArgQualifiers, Convention, Function, KernelArg, Location, Op, PixelInputs, Type,
    Value,
};

use super::{Translator, invariant};
use crate::error::{Result, within};
use crate::lower::access::Place;
use crate::lower::bits::{self, Bits};
use crate::lower::int::Int;
use crate::lower::{Operand, Parts, single};
use crate::syntax::header::Param;
use crate::syntax::instruction::{LocalId, Term};
use crate::types::{Scalar, Ty};

/// The runtime aligns the kernarg segment to at least this.
const KERNARG_ALIGN: u32 = 16;
const MAX_KERNARG_BYTES: u64 = 1 << 20;
/// Registers that can carry values into or out of a shader.
const MAX_SHADER_SGPRS: usize = 96;
const MAX_SHADER_VGPRS: usize = 224;

/// Bits of `SPI_PS_INPUT_ADDR`, in which each parameter of a pixel shader that is not `inreg` has one.
const PIXEL_INPUTS: usize = 16;
const PERSPECTIVE_INPUTS: u16 = 0xf;
const BARYCENTRIC_INPUTS: u16 = 0x7f;
const POSITION_W_INPUT: u16 = 1 << 11;

/// A parameter that has been read.
pub struct Received {
    local: LocalId,
    first_part: Option<Value>,
    /// Its parameters of the entry block.
    registers: Parts,
}

/// How a scalar or vector is spread over a shader's registers.
#[derive(Clone, Copy)]
struct Spread {
    ty: Ty,
    /// The bits in each register.
    stride: u32,
    /// As a result, it goes to VGPRs.
    is_float: bool,
}

impl Spread {
    fn of(ty: Ty) -> Spread {
        let element = ty.element().unwrap_or(Scalar::Float);
        let stride = if element.bits() == 16 && ty.length() > 1 { 32 } else { element.bits().min(32) };
        Spread { ty, stride, is_float: element.is_float() && element != Scalar::Double }
    }

    fn registers(self) -> impl Iterator<Item = Type> {
        std::iter::repeat_n(Int(self.stride).part_type(), self.ty.bits().div_ceil(self.stride) as usize)
    }
}

/// Hands out a shader's registers in order.
#[derive(Default)]
struct Registers {
    sgprs: usize,
    vgprs: usize,
}

impl Registers {
    fn next(&mut self, is_scalar: bool, at: u32) -> Result<Location> {
        let (count, limit, location): (_, _, fn(u8) -> Location) = if is_scalar {
            (&mut self.sgprs, MAX_SHADER_SGPRS, Location::Sgpr)
        } else {
            (&mut self.vgprs, MAX_SHADER_VGPRS, Location::Vgpr)
        };
        within(*count + 1, limit, at, "the number of registers that carry a shader's values")?;
        *count += 1;
        Ok(location(*count as u8 - 1))
    }
}

impl<'a> Translator<'_, 'a> {
    pub(super) fn receive_params(&mut self) -> Result<Vec<Received>> {
        let header = self.header;
        let kernargs = (header.convention == Convention::Kernel && !header.params.is_empty()).then(|| {
            let access = Access::new(Space::Constant, KERNARG_ALIGN);
            let pointer = self.b.typed(Op::System(SystemValue::KernargPtr), Type::B64, &[]);
            Place::new(pointer, Access { flags: MemFlags::INVARIANT | MemFlags::SPECULATABLE, ..access })
        });
        let mut cursor = if header.convention.is_entry() { None } else { Some(self.begin_function()?) };
        let mut received = Vec::with_capacity(header.params.len());
        for param in &header.params {
            self.at = param.at;
            let earlier = self.b.func[Function::ENTRY].params.len();
            let parts = match (kernargs, &mut cursor) {
                (Some(kernargs), _) => self.kernel_param(param, kernargs)?,
                (None, Some(cursor)) => self.receive_argument(cursor, param.ty, &param.attributes)?.parts,
                (None, None) => self.shader_param(param.ty)?,
            };
            let first_part = parts.first().copied();
            let local = self.reader.parameter(param)?;
            self.define(local, Operand { ty: param.ty, parts })?;
            let registers = Parts::from_slice(&self.b.func[Function::ENTRY].params[earlier..]);
            received.push(Received { local, first_part, registers });
            self.check_size()?;
        }
        self.at = header.at;
        match cursor {
            Some(cursor) => self.end_params(cursor),
            None if header.is_variadic => return Err(self.invalid("an entry point cannot be variadic")),
            None => {}
        }
        self.declare_result()?;
        Ok(received)
    }

    fn kernel_param(&mut self, param: &Param<'a>, kernargs: Place) -> Result<Parts> {
        let attributes = param.attributes;
        if attributes.by_value.is_some() {
            return Err(self.unsupported("`byval` on a kernel's parameter"));
        }
        let layout = self.context.types.layout(attributes.by_reference.unwrap_or(param.ty));
        let align = attributes.by_reference.and(attributes.align).unwrap_or(layout.align);
        let args = &mut self.b.func.signature.kernel_args;
        let end = args.last().map_or(0, |last| last.offset + last.size);
        let offset = u64::from(end).next_multiple_of(align.into());
        let reach = (offset + layout.size).max(align.into());
        within(reach, MAX_KERNARG_BYTES, self.at, "the size of the kernel's arguments in bytes")?;
        let (kind, space) = match param.ty {
            _ if attributes.by_reference.is_some() => (ArgKind::ByValue, Space::default()),
            Ty::Scalar(Scalar::Ptr(Space::Lds)) => (ArgKind::DynamicLds, Space::Lds),
            Ty::Scalar(Scalar::Ptr(space)) => (ArgKind::Buffer, space),
            _ => (ArgKind::ByValue, Space::default()),
        };
        args.push(KernelArg {
            name: param.name.as_ref().map_or_else(String::new, |name| name.text().to_owned()),
            offset: offset as u32,
            size: layout.size as u32,
            align,
            kind,
            space,
            pointee_align: if kind == ArgKind::DynamicLds { attributes.align.unwrap_or(1) } else { 0 },
            // Without `noalias`, the kernel may reach the same memory through another argument.
            actual_access: match attributes {
                _ if !attributes.no_alias => ArgAccess::Unstated,
                _ if attributes.read_only => ArgAccess::ReadOnly,
                _ if attributes.write_only => ArgAccess::WriteOnly,
                _ => ArgAccess::Unstated,
            },
            preloaded: attributes.in_sgprs,
            ..KernelArg::default()
        });
        if attributes.by_reference.is_some() {
            let ty = Ty::Scalar(Scalar::Ptr(Space::Constant));
            let pointer = Operand::single(ty, kernargs.offset(&mut self.b, offset).address);
            return Ok(
                if param.ty == ty { pointer } else { self.cast_address_space(pointer, param.ty)? }.parts
            );
        }
        let mut parts = Parts::new();
        for (leaf, within) in self.context.types.leaves(param.ty, self.at)? {
            self.require_dense(leaf)?;
            parts.extend(self.load_kernarg(kernargs, offset + within, leaf));
        }
        // The host can only hand in a global address.
        if param.ty == Ty::Scalar(Scalar::Ptr(Space::Flat)) {
            parts[0] = self.b.op(Op::ToFlat(Space::Global), &parts);
        }
        Ok(parts)
    }

    /// Scalar loads move whole dwords, and the segment is padded to one.
    fn load_kernarg(&mut self, kernargs: Place, offset: u64, ty: Ty) -> Parts {
        let b = &mut self.b;
        let skipped = offset as u32 % 4 * 8;
        let place = kernargs.offset(b, offset & !3);
        if skipped == 0 && matches!(ty.parts().1, 32 | 64) && ty.bits().is_multiple_of(32) {
            return place.load(b, ty);
        }
        let dwords = place.load_units(b, (skipped + ty.bits()).div_ceil(32) as usize, Type::B32);
        Bits { parts: &dwords, stride: 32 }.read(b, skipped, ty)
    }

    fn spreads(&self, ty: Ty) -> Result<SmallVec<[Spread; 4]>> {
        let leaves = self.context.types.leaves(ty, self.at)?;
        leaves.iter().map(|&(leaf, _)| self.require_dense(leaf).map(|()| Spread::of(leaf))).collect()
    }

    fn shader_param(&mut self, ty: Ty) -> Result<Parts> {
        let mut parts = Parts::new();
        for spread in self.spreads(ty)? {
            let b = &mut self.b;
            let mut registers: Parts =
                spread.registers().map(|ty| b.func.add_param(Function::ENTRY, ty)).collect();
            for register in &mut registers {
                *register = bits::mask(b, *register, spread.stride);
            }
            parts.extend(Bits { parts: &registers, stride: spread.stride }.read(b, 0, spread.ty));
        }
        Ok(parts)
    }

    /// The type in which a shader returns its result, after `signext` or `zeroext`.
    fn extended_result(&self) -> Ty {
        match (self.header.result, self.header.result_attributes.extension) {
            (Ty::Scalar(Scalar::Int(..32)), Some(_)) | (Ty::BOOL, _) => Ty::I32,
            (ty, _) => ty,
        }
    }

    fn declare_result(&mut self) -> Result<()> {
        let result = self.header.result;
        match self.header.convention {
            _ if !result.is_sized() => self.require_type(result, Ty::Void)?,
            Convention::Kernel => return Err(self.invalid("a kernel must return `void`")),
            Convention::Function | Convention::GraphicsFunction => {}
            _ => {
                let mut registers = Registers::default();
                for spread in self.spreads(self.extended_result())? {
                    for ty in spread.registers() {
                        self.b.func.signature.returns.push(ty);
                        self.b.func.signature.outputs.push(registers.next(!spread.is_float, self.at)?);
                    }
                }
            }
        }
        Ok(())
    }

    pub(super) fn ret(&mut self, value: Option<&Term>) -> Result<()> {
        let ty = value.map_or(Ty::Void, |value| value.ty);
        self.require_type(ty, self.header.result)?;
        let mut parts = if let Some(value) = value { self.operand(value)?.parts } else { Parts::new() };
        if self.header.convention.is_entry() {
            let extended = self.extended_result();
            if extended != ty {
                let signed = self.header.result_attributes.extension == Some(true);
                parts = single(Int(ty.bits()).resize(&mut self.b, &parts, Int(32), signed)[0]);
            }
            let mut rest = &parts[..];
            let mut registers = Parts::new();
            for Spread { ty, stride, .. } in self.spreads(extended)? {
                let leaf;
                (leaf, rest) = rest.split_at(ty.parts().0);
                registers.extend(Bits::of(ty, leaf).split(&mut self.b, 0, ty.bits(), stride));
            }
            parts = registers;
        } else {
            parts = self.send_result(&Operand { ty, parts })?;
        }
        self.locals.note_copy(&parts);
        self.b.ret(&parts);
        Ok(())
    }

    /// Settles what depends on the whole body.
    pub(super) fn finish_params(&mut self, received: &[Received]) -> Result<()> {
        match self.header.convention {
            Convention::Function | Convention::GraphicsFunction => Ok(()),
            Convention::Kernel => self.finish_kernel(received),
            _ => self.place_shader_inputs(received),
        }
    }

    fn finish_kernel(&mut self, received: &[Received]) -> Result<()> {
        let header = self.header;
        let [names, types, base_types, qualifiers, accesses] =
            ["name", "type", "base_type", "type_qual", "access_qual"]
                .map(|key| header.argument_strings(self.context.outline, key));
        let (names, types, base_types, qualifiers, accesses) =
            (names?, types?, base_types?, qualifiers?, accesses?);
        for (index, arg) in self.b.func.signature.kernel_args.iter_mut().enumerate() {
            if !names[index].is_empty() {
                arg.name = names[index].to_string();
            }
            arg.type_name = types[index].to_string();
            arg.access = ArgAccess::from_name(&accesses[index]).unwrap_or_default();
            arg.qualifiers = qualifiers[index].split(' ').filter_map(ArgQualifiers::from_word).collect();
            arg.kind = match &*base_types[index] {
                _ if qualifiers[index].contains("pipe") => ArgKind::Pipe,
                "sampler_t" => ArgKind::Sampler,
                "queue_t" => ArgKind::Queue,
                name if matches!(name.get(..7), Some("image1d" | "image2d" | "image3d"))
                    && name.ends_with("_t") =>
                {
                    ArgKind::Image
                }
                _ => arg.kind,
            };
        }
        let params = header.params.iter().zip(received);
        let unwritten = params.filter(|(param, _)| param.attributes.no_alias && param.attributes.read_only);
        let roots: Parts = unwritten.filter_map(|(_, received)| received.first_part).collect();
        if !roots.is_empty() {
            invariant::mark_loads(self.b.func, &roots);
        }
        Ok(())
    }

    /// A pixel input that is not used gets no registers, unless `"InitialPSInputAddr"` asks for them.
    fn place_shader_inputs(&mut self, received: &[Received]) -> Result<()> {
        let params = || self.header.params.iter().zip(received);
        let mut registers = Registers::default();
        let mut addressed = u16::MAX;
        if self.header.convention == Convention::Pixel {
            let inputs = params().filter(|(param, _)| !param.attributes.in_sgprs).take(PIXEL_INPUTS);
            let used =
                inputs.enumerate().filter(|(_, (_, received))| self.locals.all[received.local].is_used);
            let enabled = used.fold(0, |set, (bit, _)| set | 1 << bit);
            addressed = enabled | self.header.attributes.pixel_inputs.addressed;
            let mut inputs = PixelInputs { addressed, enabled };
            if !can_launch(addressed) {
                inputs.addressed |= 1;
                registers.vgprs = 2;
            }
            if !can_launch(enabled) {
                inputs.enabled |= 1 << inputs.addressed.trailing_zeros();
            }
            self.b.func.attributes.pixel_inputs = inputs;
        }
        let (mut kept, mut locations) = (Vec::new(), Vec::new());
        let mut input_bit = 0;
        for (param, received) in params() {
            let in_sgprs = param.attributes.in_sgprs;
            let is_skipped = !in_sgprs && input_bit < PIXEL_INPUTS && addressed >> input_bit & 1 == 0;
            input_bit += usize::from(!in_sgprs);
            for &register in &received.registers {
                if is_skipped {
                    let undefined = self.b.func.undef(self.b.ty(register));
                    self.b.func.replace(register, undefined);
                } else {
                    kept.push(register);
                    locations.push(registers.next(in_sgprs, param.at)?);
                }
            }
        }
        self.b.func.resolve_aliases();
        self.b.func[Function::ENTRY].params = kept;
        self.b.func.signature.inputs = locations;
        self.b.func.attributes.input_sgprs = registers.sgprs as u8;
        let declares_all = u32::from(addressed) >> input_bit.min(PIXEL_INPUTS) == 0;
        self.b.func.attributes.input_vgprs =
            (self.header.convention == Convention::Pixel && declares_all).then_some(registers.vgprs as u32);
        Ok(())
    }
}

/// The hardware hangs without a barycentric input, or with position w but no perspective one.
fn can_launch(inputs: u16) -> bool {
    inputs & if inputs & POSITION_W_INPUT == 0 { BARYCENTRIC_INPUTS } else { PERSPECTIVE_INPUTS } != 0
}
