//! Masked accesses: a branch round each element.

use wavesmith_ir::Op;

use super::Call;
use crate::body::Translator;
use crate::error::Result;
use crate::lower::access::Place;
use crate::lower::{Operand, Parts, if_then};
use crate::types::{Scalar, Ty};

#[derive(Clone, Copy, Debug)]
pub struct Masked {
    pub stores: bool,
    /// The elements that are masked off take no room in memory.
    is_packed: bool,
}

impl Masked {
    pub fn from_name(name: &str) -> Option<Masked> {
        let (stores, is_packed) = match name.strip_prefix("masked.")? {
            "load" | "gather" => (false, false),
            "store" | "scatter" => (true, false),
            "expandload" => (false, true),
            "compressstore" => (true, true),
            _ => return None,
        };
        Some(Masked { stores, is_packed })
    }
}

impl Translator<'_, '_> {
    /// Before LLVM 22 the alignment is an argument after the pointer; since, it is the pointer's attribute.
    fn masked_alignment<'c>(
        &self,
        args: &'c [Operand],
        expected: usize,
        attribute: u32,
    ) -> Result<(u32, &'c [Operand])> {
        match args.split_first() {
            Some((align, rest)) if rest.len() == expected => Ok((self.field(align, 32)?, rest)),
            _ => Ok((attribute, args)),
        }
    }

    /// The place of each element of a masked access, given one pointer or a vector of them.
    fn masked_places(
        &mut self,
        masked: Masked,
        pointer: &Operand,
        align: u32,
        ty: Ty,
        mask: &Operand,
    ) -> Result<Vec<Place>> {
        let Ty::Vector(length, element) = ty else { return Err(self.wrong_type(ty)) };
        self.require_type(mask.ty, Ty::Vector(length, Scalar::Int(1)))?;
        let step = self
            .context
            .types
            .step(ty, None)
            .ok_or_else(|| self.unsupported_use(format_args!("of `{element}`")))?;
        if masked.is_packed {
            let (mut place, b) = (self.place(pointer, align)?, &mut self.b);
            let [size, zero] = [step.bytes(1), 0].map(|bytes| b.constant(b.ty(place.address), bytes));
            let places = mask.parts.iter().map(|&is_taken| {
                let (own, distance) = (place, b.select(is_taken, size, zero));
                place.address = b.op(Op::PtrAdd, &[place.address, distance]);
                place.access = place.access.at_offset(step.bytes(1));
                own
            });
            return Ok(places.collect());
        }
        let places = (0..ty.length()).map(|index| match pointer.ty {
            Ty::Vector(count, scalar) if count == length => {
                let own = Operand { ty: Ty::Scalar(scalar), parts: pointer.element(&mut self.b, index) };
                self.place(&own, align)
            }
            _ => {
                // The address of an element that is masked off need not lie in the object.
                let mut place = self.place(pointer, align)?;
                place.address = self.b.op_imm(Op::PtrAdd, place.address, step.bytes(index as i64));
                place.access = place.access.at_offset(step.bytes(index as i64));
                Ok(place)
            }
        });
        places.collect()
    }

    pub(super) fn masked_load(&mut self, masked: Masked, call: &Call) -> Result<Parts> {
        let (pointer, rest) = call.args.split_first().ok_or_else(|| self.wrong_count())?;
        let (align, rest) = self.masked_alignment(rest, 2, call.aligns[0])?;
        let [mask, fallback] = self.exactly(rest)?;
        self.require_type(fallback.ty, call.result)?;
        let places = self.masked_places(masked, pointer, align, call.result, mask)?;
        let ty = Ty::Scalar(self.element(call.result, |_| true)?);
        let mut elements = Parts::new();
        for (index, place) in places.into_iter().enumerate() {
            let otherwise = fallback.element(&mut self.b, index);
            elements.extend(if_then(&mut self.b, mask.parts[index], &otherwise, &mut |b| place.load(b, ty)));
        }
        Ok(Operand::pack(&mut self.b, call.result, elements).parts)
    }

    pub(super) fn masked_store(&mut self, masked: Masked, call: &Call) -> Result<Parts> {
        let [value, pointer, rest @ ..] = &call.args[..] else { return Err(self.wrong_count()) };
        let (align, rest) = self.masked_alignment(rest, 1, call.aligns[1])?;
        let [mask] = self.exactly(rest)?;
        self.element(pointer.ty, |element| !matches!(element, Scalar::Ptr(space) if space.is_constant()))?;
        let ty = Ty::Scalar(self.element(value.ty, |_| true)?);
        for (index, place) in
            self.masked_places(masked, pointer, align, value.ty, mask)?.into_iter().enumerate()
        {
            if_then(&mut self.b, mask.parts[index], &[], &mut |b| {
                let element = value.element(b, index);
                place.store(b, ty, &element);
                Parts::new()
            });
        }
        Ok(Parts::new())
    }
}
