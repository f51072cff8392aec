//! Built-ins, a fragment shader's inputs, output and discards, and images.

use anyhow::{Context, Result, bail};
use wavesmith_ir::op::{Dim, ImageAccess, ImageFlags, ImageKind, SystemValue};
use wavesmith_ir::{Op, Type, Value};

use super::memory::Descriptor;
use super::{Id, Ty, Writer, list};
use crate::generate::Class;

const FLOAT: Class = Class::Float(Type::B32);
const TEXEL: Ty = Ty::Vector(FLOAT, 4);

impl Writer<'_, '_> {
    fn port(&mut self, storage: &str, ty: Ty, decorations: &[&str]) -> Id {
        self.shared.declarations.once(&format!("{storage} {}", decorations[0]), |declarations| {
            let ty = declarations.ty(&ty);
            let variable = declarations.variable(storage, ty, None);
            decorations.iter().for_each(|decoration| declarations.decorate(variable, decoration));
            variable
        })
    }

    /// An operation that reads what the launch gives.
    pub(super) fn input(&mut self, op: Op, ty: Type) -> Result<(Id, Class)> {
        use SystemValue::*;
        let (decoration, class, count, component) = match op {
            Op::IsLive => {
                let is_helper = self.emit(Class::BOOL, "IsHelperInvocationEXT", "");
                return Ok((self.emit(Class::BOOL, "LogicalNot", is_helper), Class::BOOL));
            }
            Op::InterpP2(attribute) => {
                (format!("Location {}", attribute.index), FLOAT, 4, attribute.channel.into())
            }
            Op::System(value) => {
                let (name, count, first) = match value {
                    LocalIdX | LocalIdY | LocalIdZ => ("LocalInvocationId", 3, LocalIdX),
                    GroupIdX | GroupIdY | GroupIdZ => ("WorkgroupId", 3, GroupIdX),
                    LaneId => ("SubgroupLocalInvocationId", 1, value),
                    WaveId => ("SubgroupId", 1, value),
                    WaveSize => ("SubgroupSize", 1, value),
                    _ => bail!("`{value}` is no built-in"),
                };
                (format!("BuiltIn {name}"), Class::Int(ty), count, value as u32 - first as u32)
            }
            _ => bail!("`{}` has no spelling", op.name()),
        };
        let is_flat = self.shared.case.is_pixel() && class != FLOAT;
        let decorations = &[&decoration, "Flat"][..1 + usize::from(is_flat)];
        let mut pointer = self.port("Input", Ty::vector(class, count), decorations);
        if count > 1 {
            let (pointee, index) = (self.ty(class), self.u32(component));
            pointer = self.chain("Input", pointee, &[pointer, index]);
        }
        Ok((self.emit(class, "Load", pointer), class))
    }

    pub(super) fn export(&mut self, channels: &[Value]) -> Result<()> {
        let ty = Ty::Vector(Class::WORD, 4);
        let (color, output) = (self.construct(&ty, channels)?, self.port("Output", ty, &["Location 0"]));
        self.effect(format_args!("OpStore {output} {color}"));
        Ok(())
    }

    /// `OpKill` may leave a helper. It stands for a kill where no subgroup operation could count that helper, and
    /// for a demotion outside loops, where docs/vulkan.md promises the helper to later derivatives.
    pub(super) fn discard(&mut self, op: Op, stays: Value, is_in_loop: bool) -> Result<()> {
        let may_be_plain = match op {
            Op::Kill => !self.counts_lanes(),
            _ => self.is_entry_point() && !is_in_loop,
        };
        let [inside, after] = [(); 2].map(|()| self.shared.declarations.fresh());
        let stays = self.integer(stays)?;
        self.effect(format_args!(
            "OpSelectionMerge {after} None\nOpBranchConditional {stays} {after} {inside}"
        ));
        self.start_block(inside);
        match op {
            _ if may_be_plain && self.choose("kill", 0, 2) == 0 => self.effect("OpKill"),
            Op::Kill => self.effect("OpTerminateInvocation"),
            _ => self.effect(format_args!("OpDemoteToHelperInvocation\nOpBranch {after}")),
        }
        self.start_block(after);
        Ok(())
    }

    fn counts_lanes(&self) -> bool {
        self.shared.case.module.functions.values().any(|func| {
            let mut ops = func.blocks.values().flat_map(|block| &block.insts).map(|&inst| func[inst].op);
            ops.any(|op| matches!(op, Op::Ballot | Op::ReadFirstLane | Op::Reduce(_) | Op::QuadAny))
        })
    }

    /// Loads an image or a sampler.
    fn handle(&mut self, descriptor: Descriptor, ty: Id) -> Id {
        let operands = self.binding(descriptor, "UniformConstant", "handle", |_| ty);
        let pointer =
            if let [whole] = operands[..] { whole } else { self.chain("UniformConstant", ty, &operands) };
        let handle = self.emit_as(ty, "Load", pointer);
        if descriptor.element.is_some() {
            [pointer, handle].into_iter().for_each(|id| self.shared.declarations.decorate(id, "NonUniform"));
        }
        handle
    }

    pub(super) fn read_image(
        &mut self,
        access: ImageAccess,
        args: &[Value],
        results: &[Value],
    ) -> Result<()> {
        let shape = match access.dim {
            Dim::D2 => "2D 0 0",
            Dim::D2Array => "2D 0 1",
            Dim::D3 => "3D 0 0",
            dim => bail!("`{dim}` has no spelling"),
        };
        let (float, descriptor) = (self.ty(FLOAT), self.descriptor(args[0])?);
        let ty = self.shared.declarations.declare(format!("OpTypeImage {float} {shape} 0 1 Unknown"));
        let (mut image, mut rest, mut class) = (self.handle(descriptor, ty), &args[8..], Class::WORD);
        if access.kind != ImageKind::Load {
            let [sampler, combined] = ["OpTypeSampler".to_owned(), format!("OpTypeSampledImage {ty}")]
                .map(|text| self.shared.declarations.declare(text));
            let sampler = self.handle(self.descriptor(rest[0])?, sampler);
            image = self.emit_as(combined, "SampledImage", list([image, sampler]));
            if descriptor.element.is_some() {
                self.shared.declarations.decorate(image, "NonUniform");
            }
            (rest, class) = (&rest[4..], FLOAT);
        }

        let mut next = |writer: &mut Self, count: usize| {
            let values = rest.split_off(..count).context("an image access lacks operands")?;
            writer.construct(&Ty::vector(class, count as u32), values)
        };
        let gradients = access.dim.gradients();
        let mut detail = match access.variant {
            ImageFlags::BIAS => format!("Bias {}", next(self, 1)?),
            ImageFlags::GRADIENTS => format!("Grad {} {}", next(self, gradients)?, next(self, gradients)?),
            ImageFlags::LEVEL_ZERO => format!("Lod {}", list(self.shared.declarations.constant(FLOAT, 0))),
            _ => String::new(),
        };
        let coordinates = next(self, access.dim.coordinates())?;
        if access.variant == ImageFlags::LEVEL {
            detail = format!("Lod {}", next(self, 1)?);
        }
        let (opcode, channels) = match access.kind {
            ImageKind::Load => ("ImageFetch", access.channels),
            ImageKind::Gather => {
                detail = self.u32(access.channels.trailing_zeros()).to_string();
                ("ImageGather", 0b1111)
            }
            _ if access.has_implicit_derivatives() => ("ImageSampleImplicitLod", access.channels),
            _ => ("ImageSampleExplicitLod", access.channels),
        };
        let texel = self.emit(TEXEL, opcode, format_args!("{image} {coordinates} {detail}"));
        for (channel, &result) in (0..4).filter(|channel| channels >> channel & 1 != 0).zip(results) {
            let id = self.emit(FLOAT, "CompositeExtract", format_args!("{texel} {channel}"));
            self.define(result, id, FLOAT);
        }
        Ok(())
    }
}
