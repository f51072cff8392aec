//! Intrinsics: what each name means, and how a call is checked against it.
//!
//! The types in a name are ignored, as LLVM ignores them: those of the call decide.

mod amdgcn;
mod buffer;
mod conversion;
mod float;
mod generic;
mod graphics;
mod image;
mod integer;
mod masked;
mod matrix;
mod rays;
mod rounding;
mod wave;

use std::borrow::Cow;

use smallvec::SmallVec;
use wavesmith_ir::{Flags, Op, Type, Value, verify_inst};

use crate::body::Translator;
use crate::error::Result;
use crate::lower::{Operand, Parts};
use crate::types::Ty;

#[derive(Clone, Copy, Debug)]
pub enum Intrinsic {
    Generic(generic::Generic),
    Integer(integer::Integer),
    Float(float::Float),
    Rounded(rounding::Rounded),
    Masked(masked::Masked),
    Amdgcn(amdgcn::Amdgcn),
    Wave(wave::Wave),
    Matrix(matrix::Matrix),
    Conversion(wavesmith_ir::op::Conversion),
    Rays(rays::Rays),
    Graphics(graphics::Graphics),
    Buffer(buffer::Buffer),
    Image(wavesmith_ir::op::ImageAccess),
}

impl Intrinsic {
    /// `name` is what follows `llvm.`. It is tried whole, then without each of the types at its end in turn.
    pub fn from_name(mut name: &str) -> Option<Intrinsic> {
        loop {
            if let Some(intrinsic) = Intrinsic::from_exact_name(name) {
                return Some(intrinsic);
            }
            // What is left of these would name a product of halves.
            if name.starts_with("amdgcn.fdot2") {
                return None;
            }
            name = name.rsplit_once('.').filter(|(_, last)| is_mangled_type(last))?.0;
        }
    }

    /// Whether its arguments mean nothing to us.
    pub fn is_hint(&self) -> bool {
        matches!(self, Intrinsic::Generic(generic::Generic::Hint))
    }

    fn from_exact_name(name: &str) -> Option<Intrinsic> {
        let Some(name) = name.strip_prefix("amdgcn.") else {
            return (float::Float::from_name(name).map(Intrinsic::Float))
                .or_else(|| integer::Integer::from_name(name).map(Intrinsic::Integer))
                .or_else(|| rounding::Rounded::from_name(name).map(Intrinsic::Rounded))
                .or_else(|| masked::Masked::from_name(name).map(Intrinsic::Masked))
                .or_else(|| generic::Generic::from_name(name).map(Intrinsic::Generic));
        };
        (amdgcn::Amdgcn::from_name(name).map(Intrinsic::Amdgcn))
            .or_else(|| wave::Wave::from_name(name).map(Intrinsic::Wave))
            .or_else(|| graphics::Graphics::from_name(name).map(Intrinsic::Graphics))
            .or_else(|| buffer::Buffer::from_name(name).map(Intrinsic::Buffer))
            .or_else(|| rays::Rays::from_name(name).map(Intrinsic::Rays))
            .or_else(|| image::from_name(name).map(Intrinsic::Image))
            .or_else(|| matrix::Matrix::from_name(name).map(Intrinsic::Matrix))
            .or_else(|| conversion::from_name(name).map(Intrinsic::Conversion))
    }
}

fn is_mangled_type(word: &str) -> bool {
    let starts =
        |prefix| word.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    ["i", "f", "bf", "p", "v", "a"].into_iter().any(starts)
        || word.starts_with("sl_")
        || matches!(word, "half" | "float" | "double" | "ptr")
}

/// A call that has been read.
pub struct Call<'a> {
    pub flags: Flags,
    pub result: Ty,
    /// Without those of type `metadata`.
    pub args: SmallVec<[Operand; 4]>,
    /// The `align` attributes of the first two arguments, or 1.
    pub aligns: [u32; 2],
    /// The metadata strings among the arguments.
    pub strings: &'a [Cow<'a, str>],
}

impl<'a> Call<'a> {
    /// With no arguments yet.
    #[inline]
    pub fn new(flags: Flags, result: Ty, strings: &'a [Cow<'a, str>]) -> Self {
        Call { flags, result, args: SmallVec::new(), aligns: [1; 2], strings }
    }
}

impl Translator<'_, '_> {
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, call: Call) -> Result<Operand> {
        let parts = match intrinsic {
            Intrinsic::Generic(generic) => self.generic_intrinsic(generic, &call),
            Intrinsic::Integer(integer) => self.integer_intrinsic(integer, &call),
            Intrinsic::Float(float) => self.float_intrinsic(float, &call),
            Intrinsic::Rounded(rounded) => self.rounded_intrinsic(rounded, &call),
            Intrinsic::Masked(masked) if masked.stores => self.masked_store(masked, &call),
            Intrinsic::Masked(masked) => self.masked_load(masked, &call),
            Intrinsic::Amdgcn(amdgcn) => self.amdgcn_intrinsic(amdgcn, &call),
            Intrinsic::Wave(wave) => self.wave_intrinsic(wave, &call),
            Intrinsic::Matrix(matrix) => self.matrix_intrinsic(matrix, &call),
            Intrinsic::Conversion(conversion) => self.convert_floats(conversion, &call),
            Intrinsic::Rays(rays) => self.ray_intrinsic(rays, &call),
            Intrinsic::Graphics(graphics) => self.graphics_intrinsic(graphics, &call),
            Intrinsic::Buffer(buffer) => self.buffer_intrinsic(buffer, &call),
            Intrinsic::Image(image) => self.image_intrinsic(image, &call),
        }?;
        self.result_of(&call, parts)
    }

    /// Checks that the parts are those of the call's type.
    #[inline]
    fn result_of(&self, call: &Call, parts: Parts) -> Result<Operand> {
        if !parts.iter().map(|&part| self.b.ty(part)).eq(self.part_types(call.result)?) {
            return Err(self.wrong_type(call.result));
        }
        Ok(Operand { ty: call.result, parts })
    }

    /// The arguments, which must be `N`.
    fn exactly<'c, const N: usize>(&self, args: &'c [Operand]) -> Result<&'c [Operand; N]> {
        args.try_into().map_err(|_| self.wrong_count())
    }

    #[cold]
    fn wrong_count(&self) -> crate::Error {
        self.invalid("it has the wrong number of arguments")
    }

    /// The first `count` arguments, which must have the type of the result, and the others.
    fn like_result<'c>(&self, call: &'c Call, count: usize) -> Result<(&'c [Operand], &'c [Operand])> {
        let (alike, others) = call.args.split_at_checked(count).ok_or_else(|| self.wrong_count())?;
        alike.iter().try_for_each(|arg| self.require_type(arg.ty, call.result))?;
        Ok((alike, others))
    }

    /// An argument that must be a constant integer.
    fn immediate(&self, arg: &Operand) -> Result<u64> {
        arg.as_constant(&self.b).ok_or_else(|| self.invalid("an argument must be a constant integer"))
    }

    /// An immediate that must fit a field of `bits` bits.
    fn field<T: TryFrom<u64>>(&self, arg: &Operand, bits: u32) -> Result<T> {
        let value = Some(self.immediate(arg)?).filter(|value| value >> bits == 0);
        value
            .and_then(|value| value.try_into().ok())
            .ok_or_else(|| self.invalid("a constant argument is out of range"))
    }

    fn switch_argument(&self, arg: &Operand) -> Result<bool> {
        self.require_type(arg.ty, Ty::BOOL)?;
        Ok(self.immediate(arg)? != 0)
    }

    /// An argument that is held in one IR value.
    fn value(&self, arg: &Operand) -> Result<Value> {
        if let [value] = arg.parts[..] { Ok(value) } else { Err(self.wrong_type(arg.ty)) }
    }

    /// An argument of type `i32`.
    fn dword(&self, arg: &Operand) -> Result<Value> {
        self.require_type(arg.ty, Ty::I32).map(|()| arg.parts[0])
    }

    /// Emits an instruction whose types come from the text, and refuses it if the IR does.
    fn checked(&mut self, op: Op, flags: Flags, args: &[Value], types: &[Type]) -> Result<Parts> {
        let inst = self.b.func.new_inst(op, flags, args, types, self.b.loc);
        self.b.keep(inst);
        verify_inst(&self.context.output.module, self.b.func, inst)
            .map_err(|message| self.invalid(message))?;
        Ok(self.b.func.results(inst).collect())
    }

    /// Emits an instruction that takes these arguments as they are, and gives the result of the call.
    fn direct<'c>(
        &mut self,
        op: Op,
        call: &Call,
        args: impl IntoIterator<Item = &'c Operand>,
    ) -> Result<Parts> {
        let args = args.into_iter().map(|arg| self.value(arg)).collect::<Result<Parts>>()?;
        self.checked(op, call.flags, &args, &self.part_types(call.result)?)
    }
}
