//! Image instructions. Addresses and texels are made 32 bits wide; the rest is left to stage lowering.

mod texels;

use spirv::{ImageOperands, Op};
use wavesmith_ir::op::stage::{Property, Query, Texture};
use wavesmith_ir::op::{Dim, ImageAccess, ImageFlags, ImageKind, IntCond, MemFlags, Scope, StageOp};
use wavesmith_ir::{Flags, Op as Ir, Type, Value};

use crate::binary::Instruction;
use crate::code::{Run, Scalars};
use crate::error::{Result, invalid, known_bits, require, unsupported};
use crate::module::decorations::Marks;
use crate::module::types::{Class, ImageType, Kind, TypeId};
use crate::reader::Reader;

pub(super) fn is_image_operation(op: Op) -> bool {
    let is_between = |first: Op, last: Op| (first as u32..=last as u32).contains(&(op as u32));
    is_between(Op::SampledImage, Op::ImageQuerySamples)
        || is_between(Op::ImageSparseSampleImplicitLod, Op::ImageSparseSampleDrefExplicitLod)
        || is_between(Op::ImageSparseFetch, Op::ImageSparseTexelsResident)
        || matches!(op, Op::ImageSparseRead | Op::FragmentMaskFetchAMD | Op::FragmentFetchAMD)
}

#[derive(Clone, Copy)]
struct Image {
    ty: ImageType,
    /// The image's dwords, then those of its FMASK and its sampler if it has them.
    descriptors: Run,
}

impl Image {
    fn is_buffer(self) -> bool {
        self.ty.dim == spirv::Dim::DimBuffer
    }

    fn descriptor(self) -> Run {
        self.descriptors.part(0, ImageAccess::DESCRIPTOR_DWORDS)
    }

    fn without_sampler(self) -> Run {
        self.descriptors.part(0, self.ty.dwords() as usize)
    }

    fn has_samples(self) -> bool {
        matches!(self.dim(), Dim::D2Msaa | Dim::D2MsaaArray)
    }

    fn dim(self) -> Dim {
        let ImageType { dim, arrayed, multisampled, .. } = self.ty;
        match (dim, arrayed || dim == spirv::Dim::DimSubpassData, multisampled) {
            (spirv::Dim::Dim1D, true, _) => Dim::D1Array,
            (spirv::Dim::Dim1D | spirv::Dim::DimBuffer, ..) => Dim::D1,
            (spirv::Dim::Dim3D, ..) => Dim::D3,
            (spirv::Dim::DimCube, ..) => Dim::Cube,
            (_, false, false) => Dim::D2,
            (_, true, false) => Dim::D2Array,
            (_, false, true) => Dim::D2Msaa,
            (_, true, true) => Dim::D2MsaaArray,
        }
    }
}

/// The optional operands of an instruction.
#[derive(Clone, Copy, Default)]
struct Extras {
    bias: Option<Value>,
    level: Option<Value>,
    gradients: Option<[Run; 2]>,
    offset: Option<Run>,
    /// One for each texel of a gather.
    four_offsets: Option<Run>,
    sample: Option<Value>,
    /// A sample that has been through the FMASK.
    fragment: Option<Value>,
    clamp: Option<Value>,
    flags: MemFlags,
    /// As in `Hints`.
    non_private: bool,
    /// That of an atomic access.
    scope: Scope,
    /// How a narrow integer is widened, if not as its type says.
    is_signed: Option<bool>,
}

impl Extras {
    /// How an image with these marks is accessed.
    fn memory_flags(&self, marks: Marks) -> MemFlags {
        let flags = marks.memory_flags() | self.flags;
        if flags.contains(MemFlags::COHERENT) || self.non_private {
            flags - MemFlags::INVARIANT
        } else {
            flags
        }
    }
}

/// The dwords that an access gives, and its residency status if that was asked for.
struct Texels {
    dwords: Scalars,
    status: Option<Value>,
}

impl Reader<'_> {
    pub(super) fn image_operation(&mut self, inst: Instruction, id: u32, ty: TypeId) -> Result<Run> {
        use Op::*;
        self.code.float_flags = self.float_flags(id, Type::B32);
        if inst.op == ImageSparseTexelsResident {
            let status = self.dword(inst, 0)?;
            let is_resident = self.code.icmp_imm(IntCond::Eq, status, 0);
            return Ok(self.code.run([is_resident]));
        }
        let image = self.image(inst.word(0)?)?;
        // A sparse instruction gives a struct of the status and the texel.
        let is_sparse = !self.types.members(ty).is_empty();
        let texel = self.types[if is_sparse { self.types.part(ty, 1)?.0 } else { ty }];
        require(
            inst.op == SampledImage || inst.op == Image || (1..=4).contains(&texel.scalars),
            "it gives no texel",
        )?;
        let count = if texel.width == Type::B64 { 2 } else { texel.scalars as usize };
        let Texels { dwords, status } = match inst.op {
            Image => return Ok(image.without_sampler()),
            SampledImage if image.is_buffer() => return Ok(image.descriptors),
            SampledImage => {
                let sampler = self.operand(inst.word(1)?)?.run;
                return Ok(self.code.concat(&[image.without_sampler(), sampler]));
            }
            ImageQuerySize | ImageQuerySizeLod | ImageQueryLevels | ImageQuerySamples => {
                Texels { dwords: self.query(inst, image, texel.scalars as usize)?, status: None }
            }
            FragmentMaskFetchAMD => {
                let coordinates = self.widened(inst.word(1)?, Class::Int)?;
                let address = self.texel_address(image, coordinates, &Extras::default())?;
                Texels {
                    dwords: Scalars::from_slice(&[self.read_fmask(image, &address, None)]),
                    status: None,
                }
            }
            ImageFetch | ImageSparseFetch | ImageRead | ImageSparseRead | FragmentFetchAMD => {
                let extras = match inst.op {
                    FragmentFetchAMD => Extras { fragment: Some(self.dword(inst, 2)?), ..Extras::default() },
                    _ => self.extras(inst, 2)?,
                };
                let coordinates = self.widened(inst.word(1)?, Class::Int)?;
                self.read_texel(image, coordinates, extras, count, is_sparse)?
            }
            ImageQueryFormat | ImageQueryOrder => return unsupported("this instruction"),
            _ => self.sample(inst, image, count, is_sparse)?,
        };
        let is_query = (ImageQuerySizeLod as u32..=ImageQuerySamples as u32).contains(&(inst.op as u32));
        let values: Scalars = match (texel.width, texel.class, &dwords[..]) {
            // The only formats of 64 bits have one channel.
            (Type::B64, _, &[low, high]) if !is_query => {
                let query = StageOp::Query(Query { property: Property::Bound, dim: image.dim() });
                let alpha =
                    self.checked(query, &self.code.copy(image.descriptors.part(0, 4)), Type::B32, 1)[0];
                let zero = self.code.constant(Type::B64, 0);
                let rest = [zero, zero, self.code.resize(alpha, Type::B64, false)];
                [self.code.op(Ir::Concat, &[low, high])]
                    .into_iter()
                    .chain(rest)
                    .take(texel.scalars as usize)
                    .collect()
            }
            (width, Class::Float, _) => {
                dwords.iter().map(|&dword| self.code.convert_float(dword, width)).collect()
            }
            (width, ..) => dwords.iter().map(|&dword| self.code.resize(dword, width, false)).collect(),
        };
        Ok(self.code.run(status.into_iter().chain(values)))
    }

    fn image(&mut self, id: u32) -> Result<Image> {
        let operand = self.operand(id)?;
        self.image_of(operand.ty, operand.run)
    }

    fn image_of(&self, ty: TypeId, descriptors: Run) -> Result<Image> {
        match self.types[ty].kind {
            Kind::Image(ty) | Kind::SampledImage(ty) => Ok(Image { ty, descriptors }),
            _ => invalid("its operand is not an image"),
        }
    }

    /// The scalars of `id`, each as 32 bits.
    fn widened(&mut self, id: u32, class: Class) -> Result<Run> {
        let operand = self.operand(id)?;
        let (mut ty, run) = (operand.ty, operand.run);
        if let Kind::Array(element, _) = self.types[ty].kind {
            ty = element;
        }
        require(self.types[ty].class == class, "an operand has the wrong kind of number")?;
        if self.types[ty].width == Type::B32 {
            return Ok(run);
        }
        Ok(self.code.zip([run], |code, [value]| match class {
            Class::Float => code.convert_float(value, Type::B32),
            _ => code.resize(value, Type::B32, true),
        }))
    }

    /// Reads the optional operands, whose mask is operand `index`.
    fn extras(&mut self, inst: Instruction, index: usize) -> Result<Extras> {
        let mask = ImageOperands::from_bits_retain(inst.optional(index).unwrap_or(0));
        let is_integer = matches!(
            inst.op,
            Op::ImageFetch | Op::ImageSparseFetch | Op::ImageRead | Op::ImageSparseRead | Op::ImageWrite
        );
        let (mut extras, mut next) = (Extras::default(), index);
        let mut take = |reader: &mut Self, class| {
            next += 1;
            reader.widened(inst.word(next)?, class)
        };
        for operand in mask.iter() {
            let mut one =
                |reader: &mut Self, class| take(reader, class).map(|run| Some(reader.code.at(run, 0)));
            match operand {
                ImageOperands::BIAS => extras.bias = one(self, Class::Float)?,
                ImageOperands::LOD => {
                    extras.level = one(self, if is_integer { Class::Int } else { Class::Float })?
                }
                ImageOperands::SAMPLE => extras.sample = one(self, Class::Int)?,
                ImageOperands::MIN_LOD => extras.clamp = one(self, Class::Float)?,
                ImageOperands::GRAD => {
                    extras.gradients = Some([take(self, Class::Float)?, take(self, Class::Float)?])
                }
                ImageOperands::CONST_OFFSET | ImageOperands::OFFSET => {
                    extras.offset = Some(take(self, Class::Int)?)
                }
                ImageOperands::CONST_OFFSETS | ImageOperands::OFFSETS => {
                    extras.four_offsets = Some(take(self, Class::Int)?);
                }
                ImageOperands::MAKE_TEXEL_AVAILABLE | ImageOperands::MAKE_TEXEL_VISIBLE => {
                    take(self, Class::Int)?;
                    extras.flags |= MemFlags::COHERENT;
                }
                ImageOperands::VOLATILE_TEXEL => extras.flags |= MemFlags::VOLATILE | MemFlags::COHERENT,
                ImageOperands::NONTEMPORAL => extras.flags |= MemFlags::NON_TEMPORAL,
                ImageOperands::SIGN_EXTEND => extras.is_signed = Some(true),
                ImageOperands::NON_PRIVATE_TEXEL => extras.non_private = true,
                ImageOperands::ZERO_EXTEND => extras.is_signed = Some(false),
                _ => known_bits!(ImageOperands, operand.bits(), ImageOperands::empty())?,
            }
        }
        Ok(extras)
    }

    /// Appends a stage operation that gives `count` dwords, after checking its operands.
    fn checked(&mut self, op: StageOp, args: &[Value], result: Type, count: usize) -> Scalars {
        let types: smallvec::SmallVec<[Type; 32]> = args.iter().map(|&arg| self.code.ty(arg)).collect();
        let results = &[result; 5][..count];
        self.code.expect(op.fits(&types, results));
        self.code.inst(Ir::Stage(op), Flags::empty(), args, results).collect()
    }

    fn texture(&mut self, texture: Texture, args: &[Value]) -> Texels {
        let access = texture.access;
        let count = access.data_results() + usize::from(access.has_status());
        let mut dwords = self.checked(StageOp::Texture(texture), args, Type::B32, count);
        let status = if access.has_status() { dwords.pop() } else { None };
        Texels { dwords, status }
    }

    fn query(&mut self, inst: Instruction, image: Image, count: usize) -> Result<Scalars> {
        let mut args = self.code.copy(image.descriptor());
        let property = match inst.op {
            Op::ImageQueryLevels => Property::Levels,
            Op::ImageQuerySamples => Property::Samples,
            _ if image.is_buffer() => Property::Texels,
            op => {
                args.push(if op == Op::ImageQuerySizeLod { self.dword(inst, 1)? } else { self.code.u32(0) });
                Property::Size
            }
        };
        Ok(self.checked(StageOp::Query(Query { property, dim: image.dim() }), &args, Type::B32, count))
    }

    /// Any instruction that takes a sampler.
    fn sample(&mut self, inst: Instruction, image: Image, count: usize, is_sparse: bool) -> Result<Texels> {
        use Op::*;
        let is_projective = matches!(
            inst.op,
            ImageSampleProjImplicitLod
                | ImageSampleProjExplicitLod
                | ImageSampleProjDrefImplicitLod
                | ImageSampleProjDrefExplicitLod
        );
        let compares = matches!(
            inst.op,
            ImageSampleDrefImplicitLod
                | ImageSampleDrefExplicitLod
                | ImageSampleProjDrefImplicitLod
                | ImageSampleProjDrefExplicitLod
                | ImageDrefGather
                | ImageSparseSampleDrefImplicitLod
                | ImageSparseSampleDrefExplicitLod
                | ImageSparseDrefGather
        );
        let (kind, channels) = match inst.op {
            ImageGather | ImageSparseGather => {
                (ImageKind::Gather, 1 << (self.small_constant(inst.word(2)?)? & 3))
            }
            ImageDrefGather | ImageSparseDrefGather => (ImageKind::Gather, 1),
            ImageQueryLod => (ImageKind::Lod, 0b11),
            _ => (ImageKind::Sample, (1 << count) - 1),
        };
        require(!image.is_buffer() && !image.ty.multisampled, "this image cannot be sampled")?;
        let extras = self.extras(inst, 2 + usize::from(compares || kind == ImageKind::Gather))?;
        let mut access = ImageAccess { kind, dim: image.dim(), channels, ..ImageAccess::default() };
        access.flags = extras.memory_flags(Marks::NON_WRITABLE);
        access.variant.set(ImageFlags::FAULT_STATUS, is_sparse);
        let cube_array = access.dim == Dim::Cube && image.ty.arrayed && kind != ImageKind::Lod;
        let integer = self.types[image.ty.texel].class == Class::Int;
        let texture = Texture { access, cube_array, integer, storage: false };

        let given = self.widened(inst.word(1)?, Class::Float)?;
        let mut coordinates = self.code.copy(given.part(0, texture.coordinates()));
        if kind == ImageKind::Lod {
            // It takes no layer.
            coordinates.truncate(texture.axes());
            coordinates.resize(texture.coordinates(), self.code.u32(0));
        }
        let reference = compares.then(|| self.widened(inst.word(2)?, Class::Float)).transpose()?;
        let mut reference = reference.map(|run| self.code.at(run, 0));
        if is_projective {
            let factor = self.code.reciprocal(self.code.at(given, texture.coordinates()));
            coordinates
                .iter_mut()
                .chain(&mut reference)
                .for_each(|value| *value = self.code.mul(*value, factor));
        }
        let Some(offsets) = extras.four_offsets.filter(|_| kind == ImageKind::Gather) else {
            return self.sample_once(image, texture, extras, reference, &coordinates);
        };
        // Each offset picks the first texel of its own footprint, which a gather gives last.
        let mut all = Texels { dwords: Scalars::new(), status: None };
        for index in 0..4 {
            let extras = Extras { offset: Some(offsets.part(2 * index, 2)), ..extras };
            let Texels { dwords, status } =
                self.sample_once(image, texture, extras, reference, &coordinates)?;
            all.dwords.push(dwords[3]);
            all.status = all.status.zip(status).map(|(a, b)| self.code.op(Ir::Or, &[a, b])).or(status);
        }
        Ok(all)
    }

    fn sample_once(
        &mut self,
        image: Image,
        mut texture: Texture,
        extras: Extras,
        reference: Option<Value>,
        coordinates: &[Value],
    ) -> Result<Texels> {
        let is_zero = |value: Value| self.code.func.as_constant(value) == Some(0);
        let offset =
            extras.offset.map(|run| self.code.get(run)).filter(|parts| !parts.iter().copied().all(is_zero));
        let level = extras.level.filter(|&level| !is_zero(level));
        let ways = [extras.bias.is_some(), extras.level.is_some(), extras.gradients.is_some()];
        let is_unique = ways.into_iter().filter(|&given| given).count() <= 1;
        require(is_unique && extras.level.and(extras.clamp).is_none(), "its level of detail is given twice")?;
        let gathers_base = texture.access.kind == ImageKind::Gather && !ways.contains(&true);
        let variant = &mut texture.access.variant;
        variant.set(ImageFlags::LEVEL_ZERO, gathers_base || extras.level != level);
        let gradients: Scalars =
            extras.gradients.iter().flatten().flat_map(|&run| self.code.get(run)).copied().collect();
        let mut args = self.code.copy(image.descriptors);
        for (flag, values) in [
            (ImageFlags::OFFSET, offset.unwrap_or_default()),
            (ImageFlags::BIAS, extras.bias.as_slice()),
            (ImageFlags::COMPARE, reference.as_slice()),
            (ImageFlags::GRADIENTS, &gradients),
            (ImageFlags::empty(), coordinates),
            (ImageFlags::LEVEL, level.as_slice()),
            (ImageFlags::CLAMP, extras.clamp.filter(|_| !gathers_base).as_slice()),
        ] {
            variant.set(flag, !values.is_empty());
            args.extend_from_slice(values);
        }
        if texture.access.has_implicit_derivatives() {
            require(self.has_quads()?, "it needs a fragment shader, or a workgroup with derivative groups")?;
        }
        Ok(self.texture(texture, &args))
    }
}
