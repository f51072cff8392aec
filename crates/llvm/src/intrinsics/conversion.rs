//! `llvm.amdgcn.cvt.scalef32.*`, and stochastic rounding to 16 bits.
//!
//! The name says what is converted, and that decides the arguments: the old result if part of it stays, the floats,
//! random bits, the scale, which part of a dword the floats are, and which part the results become.

use wavesmith_ir::op::{Conversion, Element};
use wavesmith_ir::{Op, Type};

use super::Call;
use super::matrix::element;
use crate::body::Translator;
use crate::error::Result;
use crate::lower::Parts;
use crate::lower::bits::{Bits, resize};
use crate::types::{Scalar, Ty};

pub fn from_name(name: &str) -> Option<Conversion> {
    let strip = |name, word| str::strip_prefix(name, word).map_or((name, false), |rest| (rest, true));
    let (name, scaled) = strip(name.strip_prefix("cvt.")?, "scalef32.");
    let (name, stochastic) = strip(name, "sr.");
    let (count, to, from) = match *name.split('.').collect::<Vec<_>>() {
        [to, from] => (1, to, from),
        ["pk", to, from] => (2, to, from),
        ["pk32" | "2xpk16", to, from] => (32, to, from),
        _ => return None,
    };
    let (to, from) = (element(to)?, element(from)?);
    let is_known = scaled || stochastic && (count, to.bits(), from) == (1, 16, Element::F32);
    (is_known && name.starts_with("2xpk16") == ((count, from, stochastic) == (32, Element::F32, false)))
        .then_some(Conversion { from, to, count, scaled, stochastic, ..Default::default() })
}

impl Translator<'_, '_> {
    pub(super) fn convert_floats(&mut self, mut conversion: Conversion, call: &Call) -> Result<Parts> {
        let mut args = call.args.iter();
        let mut next = |this: &Self| args.next().ok_or_else(|| this.wrong_count());
        let old = if conversion.keeps_bits() { self.dwords(next(self)?)? } else { Parts::new() };
        let first = next(self)?;
        let mut operands = match first.ty {
            Ty::Scalar(scalar) if scalar.bits() == 16 => {
                Parts::from_elem(resize(&mut self.b, first.parts[0], Type::B32, false), 1)
            }
            _ => self.dwords(first)?,
        };
        // Several singles come in two arguments, whose elements alternate in the result.
        if conversion.from == Element::F32 && !conversion.stochastic {
            let second = next(self)?;
            self.require_type(second.ty, first.ty)?;
            operands = operands.into_iter().zip(self.dwords(second)?).flat_map(|(x, y)| [x, y]).collect();
        }
        if conversion.stochastic {
            operands.push(self.dword(next(self)?)?);
        }
        if conversion.scaled {
            let scale = next(self)?;
            self.require_type(scale.ty, Ty::Scalar(Scalar::Float))?;
            operands.push(scale.parts[0]);
        }
        operands.extend(old);
        let [from, to] = conversion.bits();
        // Half of a dword is chosen only among bytes, and for results.
        let has_place = [from < 32 && conversion.from.bits() < 16, to < 32];
        for ((byte, bits), _) in [(&mut conversion.from_byte, from), (&mut conversion.to_byte, to)]
            .into_iter()
            .zip(has_place)
            .filter(|it| it.1)
        {
            *byte = self.field::<u8>(next(self)?, if bits == 8 { 2 } else { 1 })? * (bits / 8) as u8;
        }
        if args.next().is_some() {
            return Err(self.wrong_count());
        }
        let types = self.dword_types(call.result)?;
        let results = self.checked(Op::ConvertFloats(conversion), call.flags, &operands, &types)?;
        Ok(Bits { parts: &results, stride: 32 }.read(&mut self.b, 0, call.result))
    }
}
