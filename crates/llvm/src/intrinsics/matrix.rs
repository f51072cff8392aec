//! `llvm.amdgcn.*`: matrix products, transposing loads, and the narrow floats that go with them.

use wavesmith_ir::op::{Element, Float8, FloatDot, MatrixProduct, Permlane, Space};
use wavesmith_ir::{Op, Type, Value};

use super::Call;
use crate::body::Translator;
use crate::error::Result;
use crate::lower::bits::{Bits, resize};
use crate::lower::{Operand, Parts};
use crate::types::{Scalar, Ty};

#[derive(Clone, Copy, Debug)]
pub enum Matrix {
    /// Integers are unsigned until the arguments say otherwise.
    Product(MatrixProduct),
    /// One whose arguments give the formats of its factors, and their scales.
    ScaledProduct(MatrixProduct),
    /// With the bytes of an element.
    LoadTransposed(u8),
    /// With its bits.
    LoadColumns(u8),
    /// With the lanes of a run.
    SwapRuns(u8),
    /// The operation, and how many bytes each step of its last argument skips.
    Convert(fn(Float8) -> Op, Element, u8),
    Dot(FloatDot),
}

pub(super) fn element(word: &str) -> Option<Element> {
    Some(match word {
        "f32" => Element::F32,
        "f16" => Element::F16,
        "bf16" => Element::BFloat16,
        "fp8" => Element::E4M3,
        "bf8" => Element::E5M2,
        "i32" => Element::I32,
        "iu8" => Element::U8,
        "iu4" => Element::U4,
        "i8" => Element::I8,
        "f64" => Element::F64,
        "xf32" => Element::Xf32,
        "fp6" => Element::E2M3,
        "bf6" => Element::E3M2,
        "fp4" => Element::E2M1,
        _ => return None,
    })
}

/// From what follows `mfma` or `smfmac`. The older names have the type of the factors in the word of the shape.
fn cdna_product(c: &str, shape: &str, types: &[&str]) -> Option<MatrixProduct> {
    let (side, rest) = shape.split_once('x')?;
    let rest = rest.strip_prefix(side)?.strip_prefix('x')?;
    let (depth, attached) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    let (a, b) = match (attached, types) {
        ("", &["f8f6f4"]) => ("fp8", "fp8"),
        ("", &[a, b @ ("fp8" | "bf8")]) => (a, b),
        ("", &[both]) | (both @ "bf16", ["1k"]) | (both, []) => (both, both),
        _ => return None,
    };
    let (a, b, c) = (element(a)?, element(b)?, element(c)?);
    let (side, depth) = (side.parse().ok().filter(|&side| side != 0)?, depth.parse().ok()?);
    Some(MatrixProduct { a, b, c, side, depth, ..Default::default() })
}

impl Matrix {
    pub fn from_name(name: &str) -> Option<Matrix> {
        let float8 = |word| element(word).filter(|it| it.is_float8());
        let dot = |first, second| Matrix::Dot(FloatDot { first, second, saturate: false });
        Some(match *name.split('.').collect::<Vec<_>>() {
            [kind @ ("wmma" | "swmmac"), c, shape, a, ref rest @ ..] => {
                let a = element(a)?;
                let b = match *rest {
                    [b] if a.is_float8() => float8(b)?,
                    [] | ["tied"] if !a.is_float8() => a,
                    _ => return None,
                };
                let (c, depth) = (element(c)?, shape.strip_prefix("16x16x")?.parse().ok()?);
                let sparse = kind == "swmmac";
                Matrix::Product(MatrixProduct { a, b, c, depth, sparse, ..Default::default() })
            }
            ["mfma", "scale", c, shape, "f8f6f4"] => {
                Matrix::ScaledProduct(cdna_product(c, shape, &["f8f6f4"])?)
            }
            [kind @ ("mfma" | "smfmac"), c, shape, ref types @ ..] => {
                Matrix::Product(MatrixProduct { sparse: kind == "smfmac", ..cdna_product(c, shape, types)? })
            }
            ["ds", "read", "tr4", "b64"] => Matrix::LoadColumns(4),
            ["ds", "read", "tr6", "b96"] => Matrix::LoadColumns(6),
            ["ds", "read", "tr8", "b64"] => Matrix::LoadColumns(8),
            ["ds", "read", "tr16", "b64"] => Matrix::LoadColumns(16),
            ["permlane16", "swap"] => Matrix::SwapRuns(16),
            ["permlane32", "swap"] => Matrix::SwapRuns(32),
            ["global", "load", "tr", "b64"] => Matrix::LoadTransposed(1),
            ["global", "load", "tr", "b128"] => Matrix::LoadTransposed(2),
            ["cvt", "f32", from] => Matrix::Convert(Op::FromFloat8, float8(from)?, 1),
            ["cvt", "pk", "f32", from] => Matrix::Convert(Op::FromFloat8Pair, float8(from)?, 2),
            ["cvt", "pk", to, "f32"] => Matrix::Convert(Op::ToFloat8Pair, float8(to)?, 2),
            ["cvt", "sr", to, "f32"] => Matrix::Convert(Op::ToFloat8Stochastic, float8(to)?, 1),
            ["dot4", "f32", first, second] => dot(float8(first)?, float8(second)?),
            ["fdot2", "f32" | "bf16", "bf16"] | ["fdot2c", "f32", "bf16"] => {
                dot(Element::BFloat16, Element::BFloat16)
            }
            ["fdot2", "f16", "f16"] => dot(Element::F16, Element::F16),
            _ => return None,
        })
    }
}

impl Translator<'_, '_> {
    pub(super) fn matrix_intrinsic(&mut self, intrinsic: Matrix, call: &Call) -> Result<Parts> {
        let results = match intrinsic {
            Matrix::Product(product) if product.side == 0 => self.matrix_product(product, call)?,
            Matrix::Product(product) => self.cdna_product(product, call)?,
            Matrix::ScaledProduct(product) => self.scaled_product(product, call)?,
            Matrix::LoadColumns(bits) => {
                let [pointer] = self.exactly(&call.args)?;
                self.scalar(pointer.ty, |scalar| scalar == Scalar::Ptr(Space::Lds))?;
                self.checked(
                    Op::LoadColumns(bits),
                    call.flags,
                    &pointer.parts,
                    &self.dword_types(call.result)?,
                )?
            }
            Matrix::SwapRuns(lanes) => {
                let [first, second, fetch_inactive, bound_zero] = self.exactly(&call.args)?;
                let permlane = Permlane {
                    cross: false,
                    fetch_inactive: self.switch_argument(fetch_inactive)?,
                    bound_zero: self.switch_argument(bound_zero)?,
                };
                let args = [self.dword(first)?, self.dword(second)?];
                return self.checked(Op::SwapRuns(lanes, permlane), call.flags, &args, &[Type::B32; 2]);
            }
            Matrix::LoadTransposed(bytes) => {
                let [pointer] = self.exactly(&call.args)?;
                self.scalar(pointer.ty, |scalar| scalar == Scalar::Ptr(Space::Global))?;
                self.checked(
                    Op::LoadTransposed(bytes),
                    call.flags,
                    &pointer.parts,
                    &self.dword_types(call.result)?,
                )?
            }
            Matrix::Convert(op, format, step) => {
                let (selector, args) = call.args.split_last().ok_or_else(|| self.wrong_count())?;
                let op = op(Float8 { format, byte: step * self.field::<u8>(selector, (3 - step).into())? });
                let args = args.iter().map(|arg| self.value(arg)).collect::<Result<Parts>>()?;
                self.dword_types(call.result)?;
                self.checked(op, call.flags, &args, &[op.result_type(|_| Type::B32)])?
            }
            Matrix::Dot(mut dot) => {
                let [x, y, sum, rest @ ..] = &call.args[..] else { return Err(self.wrong_count()) };
                if !rest.is_empty() {
                    dot.saturate = self.switch_argument(&self.exactly::<1>(rest)?[0])?;
                }
                let mut args: Parts = self.dwords(x)?.into_iter().chain(self.dwords(y)?).collect();
                args.push(self.value(sum)?);
                return self.checked(Op::FloatDot(dot), call.flags, &args, &self.part_types(call.result)?);
            }
        };
        let stride = self.b.ty(results[0]).bits();
        Ok(Bits { parts: &results, stride }.read(&mut self.b, 0, call.result))
    }

    fn cdna_product(&mut self, mut product: MatrixProduct, call: &Call) -> Result<Parts> {
        let [a, b, c, fourth, fifth, sixth] = self.exactly(&call.args)?;
        let (cbsz, abid, index) = if product.sparse {
            (fifth, sixth, Some(self.dword(fourth)?))
        } else {
            product.blgp = self.field(sixth, 3)?;
            (fourth, fifth, None)
        };
        (product.cbsz, product.abid) = (self.field(cbsz, 3)?, self.field(abid, 4)?);
        let factors = [self.dwords(a)?, self.dwords(b)?];
        self.finish_product(product, factors, index.as_slice(), c, call)
    }

    fn scaled_product(&mut self, mut product: MatrixProduct, call: &Call) -> Result<Parts> {
        use Element::*;
        let [a, b, c, a_format, b_format, a_byte, a_scale, b_byte, b_scale] = self.exactly(&call.args)?;
        let mut factor = |arg: &Operand, format: &Operand| {
            let element = [E4M3, E5M2, E2M3, E3M2, E2M1].get(self.field::<usize>(format, 3)?).copied();
            let element = element.ok_or_else(|| self.invalid("a constant argument is out of range"))?;
            // A lane holds 32 elements, and the vector may be longer than those.
            let dwords = self.dwords(arg)?;
            let needed = dwords.get(..element.bits() as usize).ok_or_else(|| self.wrong_type(arg.ty))?;
            Result::Ok((element, Parts::from_slice(needed)))
        };
        let (a, b) = (factor(a, a_format)?, factor(b, b_format)?);
        (product.a, product.b) = (a.0, b.0);
        // To LLVM two constant zeros mean that there are no scales.
        product.scaled = [a_scale, b_scale].iter().any(|scale| scale.as_constant(&self.b) != Some(0));
        let mut scales = Parts::new();
        for (scale, byte) in [(a_scale, a_byte), (b_scale, b_byte)] {
            let (scale, byte) = (self.dword(scale)?, self.field::<u64>(byte, 2)?);
            scales.extend(product.scaled.then(|| self.b.op_imm(Op::LShr, scale, 8 * byte)));
        }
        self.finish_product(product, [a.1, b.1], &scales, c, call)
    }

    fn finish_product(
        &mut self,
        mut product: MatrixProduct,
        [mut operands, b]: [Parts; 2],
        between: &[Value],
        c: &Operand,
        call: &Call,
    ) -> Result<Parts> {
        self.require_type(c.ty, call.result)?;
        product.a_dwords = operands.len() as u8;
        operands.extend(b.into_iter().chain(between.iter().copied()).chain(self.dwords(c)?));
        self.checked(Op::MatrixProduct(product), call.flags, &operands, &self.dword_types(call.result)?)
    }

    fn matrix_product(&mut self, mut product: MatrixProduct, call: &Call) -> Result<Parts> {
        let mut args = call.args.iter();
        let mut next = |this: &Self| args.next().ok_or_else(|| this.wrong_count());
        let is_integer = product.c == Element::I32;
        let mut operands = Parts::new();
        for element in [&mut product.a, &mut product.b] {
            if is_integer && self.switch_argument(next(self)?)? {
                *element = if element.bits() == 8 { Element::I8 } else { Element::I4 };
            }
            product.a_dwords = operands.len() as u8;
            operands.extend(self.dwords(next(self)?)?);
        }
        let c = next(self)?;
        self.require_type(c.ty, call.result)?;
        if product.sparse {
            let index = next(self)?;
            self.scalar(index.ty, |scalar| matches!(scalar, Scalar::Int(8 | 16 | 32)))?;
            operands.push(resize(&mut self.b, index.parts[0], Type::B32, false));
        }
        operands.extend(self.dwords(c)?);
        if is_integer {
            product.saturate = self.switch_argument(next(self)?)?;
        } else if product.c.bits() == 16 && !product.sparse {
            product.high_halves = self.switch_argument(next(self)?)?;
        }
        if args.next().is_some() {
            return Err(self.wrong_count());
        }
        self.checked(Op::MatrixProduct(product), call.flags, &operands, &self.dword_types(call.result)?)
    }

    /// One type for each dword of a matrix's share, which is a scalar or a vector.
    pub(super) fn dword_types(&self, ty: Ty) -> Result<Vec<Type>> {
        let is_plain = ty.element().is_some_and(|element| matches!(element.bits(), 8 | 16 | 32 | 64));
        let count = if is_plain && ty.bits().is_multiple_of(32) { ty.bits() as usize / 32 } else { 0 };
        if (1..=MatrixProduct::MAX_DWORDS).contains(&count) {
            Ok(vec![Type::B32; count])
        } else {
            Err(self.wrong_type(ty))
        }
    }

    pub(super) fn dwords(&mut self, arg: &Operand) -> Result<Parts> {
        self.dword_types(arg.ty)?;
        Ok(Bits::of(arg.ty, &arg.parts).split(&mut self.b, 0, arg.ty.bits(), 32))
    }
}
