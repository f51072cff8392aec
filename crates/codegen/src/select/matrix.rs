//! Matrix instructions, transposing loads, and the dot products of narrow floats.

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::{Element, FloatDot, MatrixProduct, Packed};
use wavesmith_ir::{Op, Type};
use wavesmith_isa::Opcode::{self, *};
use wavesmith_isa::{self as isa, Access, Feature, MatrixControls, MatrixFamily, Memory, Modifiers, Space};

use super::Selector;
use super::address::{Address, Wrap};
use super::emit::{Args, Dwords};
use crate::dag::{Kind, Node};

use crate::mir::{Arg, Class, InstFlags, constant_bits};

/// How many products of a block may start from an inline zero. tinygrad's mock GPU reads v128 and on in its place,
/// which works as long as a kernel is too small to write those. More share registers, at the price of one set of moves.
const INLINE_ZEROS: usize = 4;

/// The products of one block that start from one accumulator.
pub(super) struct Products {
    last: Node,
    count: usize,
    /// The registers of a zero that they share.
    zeros: Args,
}

/// The hardware's name for `element`, and whether the modifiers must call it signed.
pub(super) fn in_hardware(element: Element) -> (isa::Element, bool) {
    let kind = match element {
        Element::F32 => isa::Element::F32,
        Element::F16 => isa::Element::F16,
        Element::BFloat16 => isa::Element::Bf16,
        Element::E4M3 => isa::Element::Fp8,
        Element::E5M2 => isa::Element::Bf8,
        Element::I32 => isa::Element::I32,
        Element::I8 | Element::U8 => isa::Element::Iu8,
        Element::I4 | Element::U4 => isa::Element::Iu4,
        Element::F64 => isa::Element::F64,
        Element::Xf32 => isa::Element::Xf32,
        Element::E2M3 => isa::Element::Fp6,
        Element::E3M2 => isa::Element::Bf6,
        Element::E2M1 => isa::Element::Fp4,
    };
    (kind, matches!(element, Element::I8 | Element::I4))
}

/// The instruction for one of CDNA's products with so many results, and its fields.
fn cdna_form(product: MatrixProduct, results: usize) -> Option<(Opcode, MatrixControls)> {
    let MatrixProduct { side, depth, sparse, cbsz, abid, blgp, .. } = product;
    let [a, b, result] = [product.a, product.b, product.c]
        .map(|element| if element == Element::I8 { isa::Element::I8 } else { in_hardware(element).0 });
    let blocks = (results as u32 * 32 * 64 / (product.c.bits() * u32::from(side).pow(2))).try_into().ok()?;
    let family = if product.scaled { MatrixFamily::ScaledMfma } else { MatrixFamily::Mfma };
    let matrix = isa::Matrix { result, a, b, depth, sparse, side, blocks, family };
    let controls = MatrixControls { cbsz, abid, blgp };
    matrix.opcode().map(|opcode| (opcode, controls)).or_else(|| {
        let code =
            |element| isa::Element::CHOICES.iter().position(|&it| it == element).map(|code| code as u8);
        let chosen = isa::Matrix { a: isa::Element::Chosen, b: isa::Element::Chosen, ..matrix };
        let opcode = chosen.opcode().filter(|_| cbsz | abid | blgp == 0)?;
        Some((opcode, MatrixControls { cbsz: code(a)?, abid: 0, blgp: code(b)? }))
    })
}

impl Selector<'_> {
    /// Notes that `node` is the latest product of its block to start from its accumulator.
    pub(super) fn declare_product(&mut self, node: Node) {
        let Some(&accumulator) = self.dag.args(node).last() else { return };
        let products = self.products.entry((self.dag[node].block, accumulator));
        let products = products.or_insert(Products { last: node, count: 0, zeros: Args::new() });
        (products.last, products.count) = (node, products.count + 1);
    }

    pub(super) fn matrix_product(&mut self, node: Node, product: MatrixProduct) -> Dwords {
        let result = self.new_tuple(Class::Vgpr, self.dag[node].parts.into());
        if let Err(what) = self.emit_product(node, product, &result) {
            self.refuse(&what);
        }
        self.deliver(node, &result)
    }

    fn emit_product(&mut self, node: Node, product: MatrixProduct, result: &[Arg]) -> Result<(), String> {
        let (target, is_wmma) = (self.func.target, product.side == 0);
        let [(a, a_is_signed), (b, b_is_signed), (c, _)] = [product.a, product.b, product.c].map(in_hardware);
        let wmma = || {
            Some((isa::Matrix::wmma(c, [a, b], product.depth, product.sparse).opcode()?, Default::default()))
        };
        let form = if is_wmma { wmma() } else { cdna_form(product, result.len()) };
        let form =
            form.and_then(|(opcode, controls)| Some((opcode, opcode.matrix()?.chosen(controls), controls)));
        let (opcode, matrix, controls) = form.filter(|form| target.has(form.0)).ok_or_else(|| {
            let MatrixProduct { a, b, c, depth, side, .. } = product;
            let kind = if product.sparse {
                "sparse "
            } else if product.scaled {
                "scaled "
            } else {
                ""
            };
            let shape = if is_wmma { String::new() } else { format!("{side} by {side} and ") };
            format!("{kind}matrix product of {a} and {b} into {c}, {shape}{depth} deep")
        })?;
        let operands = product.split(self.dag.args(node), result.len()).unwrap_or_default();
        let [a, b, index, c] = operands;
        let (given, wanted) = ([a, b, c].map(|it| it.len() as u8), target.matrix_dwords(matrix));
        if given != wanted {
            let lanes = target.wave_size().lanes();
            return Err(format!(
                "`{}` on {given:?} registers: in wave{lanes} it takes {wanted:?}",
                opcode.name()
            ));
        }
        if !is_wmma {
            self.emit_mfma(node, product, (opcode, controls), operands, result);
            return Ok(());
        }
        let is_spaced = product.c.bits() == 16 && target.has_feature(Feature::ReplicatedMatrices);
        if product.high_halves && !is_spaced {
            return Err(format!("`{}` on one half of each register", opcode.name()));
        }
        let mut modifiers = Modifiers {
            neg: u8::from(a_is_signed) | u8::from(b_is_signed) << 1,
            clamp: product.saturate && product.c == Element::I32,
            op_sel: if product.high_halves { isa::Matrix::HIGH_HALVES } else { 0 },
            ..Modifiers::for_opcode(opcode)
        };
        let mut sources = vec![self.factor(a, product.a, 0b01, &mut modifiers)];
        sources.push(self.factor(b, product.b, 0b10, &mut modifiers));
        if let &[index] = index {
            let (whole, key) = self.sparse_index(index, target.sparse_index_bits(matrix));
            modifiers.op_sel = key;
            sources.push(self.tuple(&[whole]));
        }
        let constant = self.inline_accumulator(product, c, opcode);
        let mut flags = InstFlags::EARLY_CLOBBER;
        let must_tie = product.sparse || is_spaced;
        match constant.filter(|_| !must_tie) {
            Some(0) if let Some(zeros) = self.shared_zeros(c) => sources.push(zeros),
            Some(bits) => sources.push([Arg::Const(bits)].into_iter().collect()),
            None => {
                flags.set(InstFlags::TIED, !product.sparse && (must_tie || self.ends_accumulator(node)));
                let (place, negated) = match product.c == Element::F32 && !product.sparse {
                    true => self.without(c, Op::FNeg),
                    false => (self.tuple(c), false),
                };
                modifiers.neg |= u8::from(negated) << 2;
                sources.push(place.into_iter().map(|arg| self.vgpr(arg)).collect());
            }
        }
        let sources: Vec<&[Arg]> = sources.iter().map(|source| &source[..]).collect();
        let inst = self.func.new_inst(opcode, &[result], &sources);
        self.push(inst.with_modifiers(modifiers).with_flags(flags));
        Ok(())
    }

    fn emit_mfma(
        &mut self,
        node: Node,
        product: MatrixProduct,
        (opcode, mut controls): (Opcode, MatrixControls),
        [a, b, between, c]: [&[Node]; 4],
        result: &[Arg],
    ) {
        let (target, mut modifiers) = (self.func.target, Modifiers::for_opcode(opcode));
        if opcode.matrix().is_some_and(|matrix| target.negates_matrices(matrix)) {
            modifiers.neg = std::mem::take(&mut controls.blgp);
        }
        // A wide result is written while the sources are still being read.
        let mut flags = if result.len() > 4 { InstFlags::EARLY_CLOBBER } else { InstFlags::empty() };
        let in_vgprs = |this: &mut Self, nodes: &[Node]| -> Args {
            this.tuple(nodes).into_iter().map(|arg| this.vgpr(arg)).collect()
        };
        let mut sources = vec![self.tuple(a), self.tuple(b)];
        if product.sparse {
            sources.push(in_vgprs(self, between));
        }
        let element = &c[..product.c.bits() as usize / 32];
        let constant = Some(self.tuple(element)).filter(|place| {
            constant_bits(place).is_some_and(|bits| opcode.takes_as_accumulator(bits))
                && c.chunks(element.len()).all(|other| other == element)
                && !target.has_feature(Feature::MfmaConstantBug)
        });
        flags.set(InstFlags::TIED, constant.is_none() && !product.sparse && self.ends_accumulator(node));
        sources.push(constant.unwrap_or_else(|| in_vgprs(self, c)));
        for (index, &scale) in between.iter().enumerate().filter(|_| product.scaled) {
            let (whole, byte) = self.sparse_index(scale, 8);
            modifiers.op_sel |= (byte & 1) << index;
            modifiers.op_sel_hi |= (byte >> 1) << index;
            sources.push(Args::from_elem(self.shared_vgpr(self.whole_source(VMovB32, 0, whole)[0]), 1));
        }
        let sources: Vec<&[Arg]> = sources.iter().map(|source| &source[..]).collect();
        let inst = self.func.new_inst(opcode, &[result], &sources);
        self.push(inst.with_modifiers(modifiers.with_controls(controls)).with_flags(flags));
    }

    /// The dwords of `nodes`, or of their operands if all are `op`, which the second result says.
    fn without(&self, nodes: &[Node], op: Op) -> (Args, bool) {
        let inner: Option<Vec<Node>> =
            nodes.iter().map(|&node| Some(self.dag.matching::<1>(node, op)?[0])).collect();
        (self.tuple(inner.as_deref().unwrap_or(nodes)), inner.is_some())
    }

    fn factor(&self, nodes: &[Node], element: Element, bit: u8, modifiers: &mut Modifiers) -> Args {
        if element != Element::F16 {
            return self.tuple(nodes);
        }
        let (place, negated) = self.without(nodes, Op::Packed(Packed::FNeg));
        if negated {
            (modifiers.neg, modifiers.neg_hi) = (modifiers.neg | bit, modifiers.neg_hi | bit);
        }
        place
    }

    /// Whether the result of `node` should take the registers of its accumulator. It should not where that would
    /// need a copy: if a later product starts from the same one, or each trip of a loop does.
    fn ends_accumulator(&self, node: Node) -> bool {
        let dag = self.dag;
        let Some(&accumulator) = dag.args(node).last() else { return false };
        let is_made_here = matches!(dag[accumulator].kind, Kind::Const(_) | Kind::Undef);
        let is_invariant = dag.blocks[dag[accumulator].block].loop_depth < dag.blocks[self.block].loop_depth;
        is_made_here
            || !is_invariant && self.products.get(&(self.block, accumulator)).is_none_or(|it| it.last == node)
    }

    /// Registers for the zero accumulator `c`, if it should not be an inline constant. A loop keeps the constant.
    fn shared_zeros(&mut self, c: &[Node]) -> Option<Args> {
        let key = (self.block, *c.last()?);
        let products = self.products.get(&key).filter(|it| it.count > INLINE_ZEROS)?;
        if self.dag.blocks[self.block].loop_depth > 0 {
            return None;
        }
        if products.zeros.len() != c.len() {
            let zeros = c.iter().map(|_| self.vgpr(Arg::Const(0))).collect();
            self.products.get_mut(&key)?.zeros = zeros;
        }
        Some(self.products[&key].zeros.clone())
    }

    /// The inline constant that every element of the accumulator is.
    fn inline_accumulator(&self, product: MatrixProduct, c: &[Node], opcode: Opcode) -> Option<u32> {
        let first = self.dag.as_constant(c[0]).filter(|_| c.iter().all(|&it| it == c[0]))? as u32;
        if product.c.bits() == 32 {
            return opcode.takes_as_accumulator(first.into()).then_some(first);
        }
        let (low, high) = (first & 0xffff, first >> 16);
        // LLVM and ACO disagree on what the integer constants are as 16-bit floats.
        (low == high && !(1..=64).contains(&low) && opcode.takes_as_accumulator(low.into())).then_some(low)
    }

    /// A value that holds the low `bits` bits of `index`, and which of its fields of that width they are.
    fn sparse_index(&self, index: Node, bits: u32) -> (Node, u8) {
        let (dag, mut node, mask) = (self.dag, index, u64::MAX >> (64 - bits));
        loop {
            node = match dag.op_of(node) {
                Some(Op::ZExt | Op::Trunc) if (bits..=32).contains(&dag.ty(dag.arg(node, 0)).bits()) => {
                    dag.arg(node, 0)
                }
                _ if dag[node].kind == Kind::AnyExt => dag.arg(node, 0),
                _ if let Some((inner, kept)) = dag.matching_imm(node, Op::And)
                    && kept & mask == mask =>
                {
                    inner
                }
                _ => break,
            };
        }
        match dag.matching_imm(node, Op::LShr) {
            Some((whole, shift))
                if shift % u64::from(bits) == 0 && shift < dag.ty(whole).bits().min(32).into() =>
            {
                (whole, (shift / u64::from(bits)) as u8)
            }
            _ => (node, 0),
        }
    }

    pub(super) fn transposed_load(&mut self, node: Node, element_bytes: u8) -> Dwords {
        let (target, result) = (self.func.target, self.new_tuple(Class::Vgpr, self.dag[node].parts.into()));
        let opcode =
            Memory { space: Space::Global, access: Access::LoadTransposed { element_bytes } }.opcode();
        match opcode.filter(|&opcode| target.has(opcode)) {
            None => self.refuse("transposing loads"),
            Some(opcode) if result.len() != target.transposed_dwords(element_bytes).into() => {
                let lanes = target.wave_size().lanes();
                self.refuse(&format!("`{}` into {} registers in wave{lanes}", opcode.name(), result.len()));
            }
            Some(opcode) => {
                let Address { vector, scalar, offset } =
                    self.vector_address(self.dag.arg(node, 0), Space::Global);
                let inst = self.func.new_inst(opcode, &[&result], &[&vector, &scalar]);
                self.push(inst.with_modifiers(Modifiers::offset(offset)));
            }
        }
        self.deliver(node, &result)
    }

    pub(super) fn column_load(&mut self, node: Node, element_bits: u8) -> Dwords {
        let result = self.new_tuple(Class::Vgpr, self.dag[node].parts.into());
        let opcode = Memory { space: Space::Lds, access: Access::LoadColumns { element_bits } }.opcode();
        match opcode.filter(|&opcode| self.func.target.has(opcode)) {
            None => self.refuse("transposing loads from LDS"),
            Some(opcode) => {
                let range = self.func.target.offset_range(Space::Lds);
                let (base, offset) = self.split_offset(self.dag.arg(node, 0), range, Wrap::Same);
                let vector = base.map_or(Dwords::constant(0), |base| self.place(base));
                let inst = self.func.new_inst(opcode, &[&result], &[&vector]);
                self.push(inst.with_modifiers(Modifiers::offset(offset)));
            }
        }
        self.deliver(node, &result)
    }

    pub(super) fn float_dot(&mut self, node: Node, dot: FloatDot) -> Dwords {
        let opcode = match (dot.first, dot.second) {
            (Element::F16, _) => VDot2F16F16,
            (Element::BFloat16, _) if self.dag.ty(node) == Type::B16 => VDot2Bf16Bf16,
            (Element::BFloat16, _) => VDot2F32Bf16,
            (Element::E4M3, Element::E4M3) => VDot4F32Fp8Fp8,
            (Element::E4M3, _) => VDot4F32Fp8Bf8,
            (_, Element::E4M3) => VDot4F32Bf8Fp8,
            _ => VDot4F32Bf8Bf8,
        };
        // How these widen an inline constant is documented nowhere, so only zero is one.
        let sources = [0, 1, 2].map(|index| match self.arg(node, index)[0] {
            Arg::Undef => [Arg::Const(0)],
            constant @ Arg::Const(1..) => [self.vgpr(constant)],
            arg => [arg],
        });
        let modifiers = Modifiers { clamp: dot.saturate, ..Modifiers::for_opcode(opcode) };
        self.compute_with(opcode, &sources.each_ref().map(|source| &source[..]), modifiers)
    }
}
