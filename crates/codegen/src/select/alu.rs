//! Pure operations, and the modifiers that their operands and results fold into.

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::{Denormals, Flags, Op, Symbol, Type};
use wavesmith_isa::{Extension, Modifiers, Omod, Opcode, OpcodeFlags, ValueType};

use super::emit::Dwords;
use super::{Selector, opcodes};
use crate::analysis::legality::dot_opcode;
use crate::dag::{Kind, Node, identity};
use crate::mir::{Arg, Inst, InstFlags};

impl Selector<'_> {
    pub(super) fn pure(&mut self, node: Node, op: Op) -> Dwords {
        let (dag, ty) = (self.dag, self.dag.ty(node));
        let args = dag.args(node);
        match op {
            _ if ty == Type::Bool => self.boolean(node, op),
            Op::Trunc => self.arg(node, 0).low(),
            Op::High => self.arg(node, 0).high(),
            Op::Concat if ty == Type::B64 => Dwords::pair(self.arg(node, 0)[0], self.arg(node, 1)[0]),
            Op::Concat if let Some(pair) = self.narrowed_pair(args) => pair,
            Op::Concat => self.pack(args[0], args[1]).into(),
            Op::ZExt | Op::SExt => self.extend(node, op == Op::SExt),
            Op::IAdd
                if ty == Type::B64
                    && let Some(sum) = self.wide_shift_add(node) =>
            {
                sum
            }
            Op::IAdd | Op::ISub if ty == Type::B64 => {
                self.add_wide(op, self.arg(node, 0), self.arg(node, 1), dag.is_divergent(node))
            }
            Op::Select => self.bound_by_constant(node).unwrap_or_else(|| self.select(node)),
            Op::FNeg | Op::FAbs => self.change_sign(node, op),
            Op::Saturate | Op::Canonicalize => self.canonicalize(args[0], op == Op::Saturate),
            Op::DivScale => self.div_scale(node),
            Op::DivFmas => self.div_fmas(node),
            Op::Packed(packed) => self.packed(node, packed),
            Op::Dot(dot) if let Some(opcode) = dot_opcode(dag.target, dot) => {
                let signs = u8::from(dot.first_signed) | u8::from(dot.second_signed) << 1;
                let neg = if opcode.is(OpcodeFlags::SIGN_MODIFIERS) { signs } else { 0 };
                self.valu_with(
                    opcode,
                    args,
                    Modifiers { neg, clamp: dot.saturate, ..Modifiers::for_opcode(opcode) },
                )
            }
            Op::ConvertFloats(conversion) => self.convert_floats(node, conversion),
            Op::ToBFloat => self.bfloats(args),
            Op::FloatDot(dot) => self.float_dot(node, dot),
            Op::FromFloat8(it)
            | Op::FromFloat8Pair(it)
            | Op::ToFloat8Pair(it)
            | Op::ToFloat8Stochastic(it) => self.float8(node, op, it),
            Op::InterpP1(_) | Op::InterpP2(_) | Op::InterpMov(_) => self.interpolate(node, op),
            Op::GlobalAddr(id) => self.symbol_address(Symbol::Global(id)),
            Op::FunctionAddr(id) => self.symbol_address(Symbol::Function(id)),
            _ => self.by_rule(node, op).unwrap_or_else(|| {
                let from = args.first().map_or(ty, |&first| dag.ty(first));
                self.refuse(&format!("`{}` from {from} to {ty}", op.name()));
                self.new_place(ty, crate::mir::Class::Vgpr)
            }),
        }
    }

    /// Whether all operands of a uniform node are at hand on the scalar unit.
    pub(super) fn is_all_scalar(&self, node: Node) -> bool {
        !self.dag.is_divergent(node) && !self.dag.args(node).iter().any(|&arg| self.in_vgpr(arg))
    }

    /// Whether the only user of `node` may compute it as part of its own instruction.
    pub(super) fn is_foldable(&self, node: Node) -> bool {
        self.dag[node].uses == 1 && self.dag[node].block == self.block
    }

    pub(super) fn scalar_float(&mut self, node: Node, op: Op) -> Option<Dwords> {
        let opcode =
            opcodes::scalar_float(op, self.dag.ty(*self.dag.args(node).first()?), self.dag.ty(node))?;
        if !self.func.target.has(opcode) || !self.is_all_scalar(node) {
            return None;
        }
        // The forms with a literal need no copy of the addend.
        let constant = |index| self.dag.as_constant(self.dag.arg(node, index));
        let is_literal = |index| constant(index).is_some_and(|bits| !ValueType::F32.is_inline(bits));
        let opcode = match opcode {
            Opcode::SFmacF32 if is_literal(0) => opcode,
            Opcode::SFmacF32 if constant(2).is_some() && !is_literal(1) => Opcode::SFmaakF32,
            Opcode::SFmacF32 if constant(1).is_some() && !is_literal(2) => Opcode::SFmamkF32,
            _ => opcode,
        };
        Some(self.alu(opcode, self.dag.args(node)))
    }

    /// `node` as the vector instruction of the table, if it has one.
    pub(super) fn vector(&mut self, node: Node, mut modifiers: Modifiers) -> Option<Dwords> {
        let (op, args) = (self.dag.op_of(node)?, self.dag.args(node));
        let from = self.dag.ty(*args.first()?);
        modifiers.neg = if op == Op::FSub && from == Type::B64 { 0b10 } else { 0 };
        let opcode =
            opcodes::vector(if modifiers.neg != 0 { Op::FAdd } else { op }, from, self.dag.ty(node))?;
        let needs_float_result = modifiers.clamp || modifiers.omod != Omod::None;
        if needs_float_result && !(opcode.is(OpcodeFlags::OMOD) && opcode.info().defs[0].ty.is_float()) {
            return None;
        }
        let with_dpp = if needs_float_result { None } else { self.with_dpp(op, opcode, args) };
        Some(with_dpp.unwrap_or_else(|| self.valu_with(opcode, args, modifiers)))
    }

    /// `node` less the sign changes that operand `index` of `opcode` can take, which go into `modifiers`.
    pub(super) fn without_signs(
        &self,
        opcode: Opcode,
        index: usize,
        mut node: Node,
        modifiers: &mut Modifiers,
    ) -> Node {
        if !matches!(self.dag[node].kind, Kind::Op(Op::FNeg | Op::FAbs)) {
            return node;
        }
        let (info, bit) = (opcode.info(), 1 << index);
        let width = match info.sources[index].ty {
            ValueType::F16 => Some(Type::B16),
            ValueType::F64 => Some(Type::B64),
            ValueType::F32 | ValueType::B32 => Some(Type::B32),
            _ => None,
        };
        if info.takes_float_modifiers(index) && width == Some(self.dag.ty(node)) {
            if let Some([inner]) = self.dag.matching(node, Op::FNeg) {
                (node, modifiers.neg) = (inner, modifiers.neg ^ bit);
            }
            // The bits for `abs` hold the second def where there is one.
            if let Some([inner]) = self.dag.matching(node, Op::FAbs).filter(|_| info.defs.len() == 1) {
                (node, modifiers.abs) = (inner, modifiers.abs | bit);
            }
        }
        node
    }

    /// The place of `node` as operand `index` of `opcode`, with nothing folded.
    pub(super) fn whole_source(&self, opcode: Opcode, index: usize, node: Node) -> Dwords {
        let place = self.place(node);
        match *place {
            [Arg::Const(bits)] if opcode.info().sources[index].ty.is_16_bit() => {
                Dwords::constant(bits & 0xffff)
            }
            [Arg::Undef] => Dwords::constant(0),
            _ => place,
        }
    }

    /// The source for operand `index` of `opcode`, with its sign changes and choice of half moved into `modifiers`.
    pub(super) fn source(
        &mut self,
        opcode: Opcode,
        index: usize,
        node: Node,
        modifiers: &mut Modifiers,
    ) -> Dwords {
        let (node, info) = (self.without_signs(opcode, index, node, modifiers), opcode.info());
        let ty = info.sources[index].ty;
        match self.dag.as_constant(node) {
            Some(bits)
                if ty == ValueType::F64 && bits as u32 != 0 && !self.func.target.is_inline(ty, bits) =>
            {
                self.wide_constant(bits)
            }
            None if matches!(ty, ValueType::F16 | ValueType::B16)
                && self.dag.ty(node) == Type::B16
                && info.format.is_vop()
                && let (whole, true) = self.half(node)
                && self.selects_halves(opcode)
                && modifiers.omod == Omod::None
                && (self.func.is_vgpr(whole) || (whole.value().is_some() && self.dag[node].uses <= 2)) =>
            {
                modifiers.op_sel |= 1 << index;
                whole.into()
            }
            _ => self.whole_source(opcode, index, node),
        }
    }

    /// An instruction on `nodes`, which is not appended yet.
    pub(super) fn alu_inst(
        &mut self,
        opcode: Opcode,
        nodes: &[Node],
        mut modifiers: Modifiers,
    ) -> (Inst, [Dwords; 2]) {
        let mut sources = [Dwords::NONE; 4];
        for (index, &node) in nodes.iter().enumerate() {
            sources[index] = match index < opcode.info().sources.len() {
                true => self.source(opcode, index, node, &mut modifiers),
                false => self.mask_value(node).into(),
            };
        }
        let (inst, defs) =
            self.with_defs(opcode, &sources.each_ref().map(|source| &source[..])[..nodes.len()]);
        (inst.with_modifiers(modifiers), defs)
    }

    pub(super) fn alu(&mut self, opcode: Opcode, nodes: &[Node]) -> Dwords {
        self.valu_with(opcode, nodes, Modifiers::for_opcode(opcode))
    }

    pub(super) fn valu_with(&mut self, opcode: Opcode, nodes: &[Node], modifiers: Modifiers) -> Dwords {
        if let Some(result) = self.with_sdwa(opcode, nodes, modifiers) {
            return result;
        }
        let (inst, [result, _]) = self.alu_inst(opcode, nodes, modifiers);
        self.push(inst);
        result
    }

    /// Reads one operand from another lane as part of the instruction. Lanes that the move would not write either
    /// do not exist, or would get the identity and so keep the other operand.
    pub(super) fn with_dpp(&mut self, op: Op, opcode: Opcode, args: &[Node]) -> Option<Dwords> {
        let &[mut moved, mut other] = args else { return None };
        if op.is_commutative() && !matches!(self.dag.op_of(moved), Some(Op::Dpp(_))) {
            (moved, other) = (other, moved);
        }
        let Some(Op::Dpp(dpp)) = self.dag.op_of(moved) else { return None };
        let is_plain = self.dag.ty(moved) == Type::B32
            && opcode.info().defs.len() == 1
            && opcode.info().sources.len() == 2;
        let writes_all = dpp.bound_zero && dpp.row_mask == 0xf && dpp.bank_mask == 0xf;
        let keeps_other = identity(op, Type::B32)
            .is_some_and(|it| self.dag.as_constant(self.dag.arg(moved, 0)) == Some(it));
        if !(is_plain
            && self.is_foldable(moved)
            && self.func.target.has_short(opcode)
            && (writes_all || keeps_other))
        {
            return None;
        }
        let modifiers = Modifiers { extension: Extension::Dpp(self.dpp_word(dpp)?), ..Modifiers::default() };
        let (source, other) = (self.arg(moved, 1), self.place(other));
        let (inst, [result, _]) =
            self.with_defs(opcode, &[&source[..], &other, &other][..if writes_all { 2 } else { 3 }]);
        self.push(inst.with_modifiers(modifiers).with_flags(if writes_all {
            InstFlags::empty()
        } else {
            InstFlags::TIED
        }));
        Some(result)
    }

    /// `FNeg` or `FAbs` for a user that takes no modifiers.
    fn change_sign(&mut self, node: Node, op: Op) -> Dwords {
        if let Some(negated) = (op == Op::FNeg).then(|| self.negated(self.dag.arg(node, 0))).flatten() {
            return negated;
        }
        let (ty, value) = (self.dag.ty(node), self.arg(node, 0));
        let sign: u32 = if ty == Type::B16 { 1 << 15 } else { 1 << 31 };
        let (opcodes, mask) = match op {
            Op::FNeg => ([Opcode::SXorB32, Opcode::VXorB32], sign),
            _ => ([Opcode::SAndB32, Opcode::VAndB32], sign - 1),
        };
        let top = if ty == Type::B64 { value.high() } else { value };
        let top = self.compute(opcodes[usize::from(self.func.is_vgpr(top[0]))], &[&[Arg::Const(mask)], &top]);
        if ty == Type::B64 { Dwords::pair(value[0], top[0]) } else { top }
    }

    /// The opposite of a product or a sum, from operands of the opposite sign.
    fn negated(&mut self, node: Node) -> Option<Dwords> {
        let (op, ty) = (self.dag.op_of(node)?, self.dag.ty(node));
        // Terms that cancel give +0 either way.
        let ignores_zero_sign = self.dag[node].flags.contains(Flags::NO_SIGNED_ZEROS);
        let neg = match op {
            Op::FAdd | Op::FSub if ignores_zero_sign => 0b011,
            Op::Fma | Op::FMad | Op::FMul if ignores_zero_sign => {
                0b101 & ((1 << self.dag.args(node).len()) - 1)
            }
            _ => return None,
        };
        let opcode = opcodes::vector(op, ty, ty).filter(|_| self.is_foldable(node) && self.in_vgpr(node))?;
        Some(self.valu_with(opcode, self.dag.args(node), Modifiers { neg, ..Modifiers::default() }))
    }

    fn canonicalize(&mut self, value: Node, clamp: bool) -> Dwords {
        let (ty, modifiers) = (self.dag.ty(value), Modifiers { clamp, ..Modifiers::default() });
        let is_arithmetic =
            matches!(self.dag.op_of(value), Some(Op::FAdd | Op::FSub | Op::FMul | Op::Fma | Op::FMad));
        if is_arithmetic && !clamp {
            return self.place(value);
        }
        let is_whole = self.is_one_instruction(value);
        if let Some(clamped) =
            (clamp && is_whole && self.is_foldable(value)).then(|| self.vector(value, modifiers)).flatten()
        {
            return clamped;
        }
        // Unlike a maximum, a product obeys the denormal mode on every target.
        let opcode = opcodes::vector(Op::FMul, ty, ty).unwrap_or(Opcode::VMulF32);
        let (one, mut modifiers) = (wavesmith_ir::fold::float_bits(ty, 1.0), modifiers);
        let source = self.source(opcode, 1, value, &mut modifiers);
        let one = [Arg::Const(one as u32), Arg::Const((one >> 32) as u32)];
        self.compute_with(opcode, &[&one[..source.len()], &source], modifiers)
    }

    /// Whether `vector` can select `value` with a modifier on its whole result.
    fn is_one_instruction(&self, value: Node) -> bool {
        match self.dag.op_of(value) {
            Some(Op::Pack(_)) => false,
            Some(Op::FMinimum | Op::FMaximum) => self.func.target.has(Opcode::VMinimumF32),
            _ => true,
        }
    }

    /// A product with 2, 4 or 0.5 as the output modifier of the other factor. The hardware flushes the result and
    /// drops the sign of zero, and ignores the modifier in IEEE mode.
    pub(super) fn with_output_modifier(&mut self, node: Node) -> Option<Dwords> {
        let (value, factor) = self.dag.matching_imm(node, Op::FMul)?;
        let omod = [(2.0f32, Omod::Mul2), (4.0, Omod::Mul4), (0.5, Omod::Div2)];
        let (_, omod) = omod.into_iter().find(|(scale, _)| u64::from(scale.to_bits()) == factor)?;
        let attributes = &self.dag.attributes;
        let is_allowed = !attributes.ieee
            && attributes.f32_denormals == Denormals::Flush
            && self.dag[node].flags.contains(Flags::NO_SIGNED_ZEROS);
        let is_whole = self.dag.ty(node) == Type::B32 && self.is_one_instruction(value);
        if !(is_allowed && is_whole && self.is_foldable(value)) {
            return None;
        }
        self.vector(value, Modifiers { omod, ..Modifiers::default() })
    }

    fn div_scale(&mut self, node: Node) -> Dwords {
        let opcode = if self.dag.ty(node) == Type::B64 { Opcode::VDivScaleF64 } else { Opcode::VDivScaleF32 };
        let (inst, defs) = self.alu_inst(opcode, self.dag.args(node), Modifiers::default());
        self.push(inst);
        self.set_parts(node, defs)
    }

    fn div_fmas(&mut self, node: Node) -> Dwords {
        let opcode = if self.dag.ty(node) == Type::B64 { Opcode::VDivFmasF64 } else { Opcode::VDivFmasF32 };
        let (inst, [result, _]) = self.alu_inst(opcode, self.dag.args(node), Modifiers::default());
        self.push(inst.with_flags(InstFlags::VCC_SOURCE));
        result
    }
}

impl From<crate::mir::Value> for Dwords {
    fn from(value: crate::mir::Value) -> Dwords {
        Arg::Value(value).into()
    }
}
