//! Integer arithmetic: on the scalar unit when it is uniform, else on the vector unit.

use cranelift_entity::EntityRef;
use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::{Op, Type};
use wavesmith_isa::Opcode::{self, *};
use wavesmith_isa::{Feature, Modifiers};

use super::emit::Dwords;
use super::{Selector, opcodes};
use crate::dag::{Kind, Node};
use crate::mir::{Arg, InstFlags};

impl Selector<'_> {
    pub(super) fn scalar_integer(&mut self, node: Node, op: Op, from: Type) -> Option<Dwords> {
        let opcode = opcodes::scalar_integer(op, from).filter(|&opcode| self.func.target.has(opcode))?;
        Some(self.alu(opcode, self.dag.args(node)))
    }

    pub(super) fn scalar_funnel_shift(&mut self, node: Node) -> Option<Dwords> {
        let amount = self.dag.as_constant(self.dag.arg(node, 2))? as u32 % 32;
        let pair = Dwords::pair(self.arg(node, 1)[0], self.arg(node, 0)[0]);
        Some(self.compute(SLshrB64, &[&pair, &[Arg::Const(amount)]]).low())
    }

    pub(super) fn scalar_24_bit_product(&mut self, node: Node) -> Option<Dwords> {
        let (dag, args) = (self.dag, self.dag.args(node));
        args.iter().all(|&arg| dag.unsigned_width(arg) <= 24).then(|| self.alu(SMulI32, args))
    }

    pub(super) fn scalar_bit_field(&mut self, node: Node) -> Option<Dwords> {
        let (opcode, value, offset, width) = self.as_bit_field(node, [SBfeU32, SBfeI32])?;
        Some(self.compute(opcode, &[&self.place(value), &[Arg::Const(width << 16 | offset)]]))
    }

    pub(super) fn vector_bit_field(&mut self, node: Node) -> Option<Dwords> {
        let (opcode, value, offset, width) = self.as_bit_field(node, [VBfeU32, VBfeI32])?;
        Some(self.compute(opcode, &[&self.place(value), &[Arg::Const(offset)], &[Arg::Const(width)]]))
    }

    /// `node` as a constant field of a dword: the unsigned or the signed choice, value, offset and width.
    pub(super) fn as_bit_field<T: Copy>(
        &self,
        node: Node,
        [unsigned, signed]: [T; 2],
    ) -> Option<(T, Node, u32, u32)> {
        let dag = self.dag;
        let field = |opcode, [value, offset, width]: [Node; 3]| {
            let (offset, width) = (dag.as_constant(offset)? as u32 % 32, dag.as_constant(width)? as u32 % 32);
            Some((opcode, value, offset, width.min(32 - offset)))
        };
        match dag.op_of(node).filter(|_| dag.ty(node) == Type::B32)? {
            Op::UBitField => field(unsigned, dag.args(node).try_into().ok()?),
            Op::SBitField => field(signed, dag.args(node).try_into().ok()?),
            Op::And => {
                let (shifted, mask) =
                    dag.matching_imm(node, Op::And).filter(|(_, mask)| (mask + 1).is_power_of_two())?;
                let (value, offset) = dag.matching_imm(shifted, Op::LShr)?;
                let (offset, width) = (offset as u32, mask.count_ones());
                (offset + width < 32).then_some((unsigned, value, offset, width))
            }
            op @ (Op::LShr | Op::AShr) => {
                let (shifted, down) = dag.matching_imm(node, op)?;
                let (value, up) = dag.matching_imm(shifted, Op::Shl).filter(|&(_, up)| up <= down)?;
                Some((
                    if op == Op::LShr { unsigned } else { signed },
                    value,
                    (down - up) as u32,
                    32 - down as u32,
                ))
            }
            _ => None,
        }
    }

    /// The vector instruction that adds or subtracts dwords.
    pub(super) fn add_opcode(&self, op: Op) -> Opcode {
        let [plain, carrying] = if op == Op::ISub { [VSubNcU32, VSubCoU32] } else { [VAddNcU32, VAddCoU32] };
        if self.func.target.has(plain) { plain } else { carrying }
    }

    /// The operations that the table of vector instructions does not cover.
    pub(super) fn vector_integer(&mut self, node: Node, op: Op, from: Type) -> Option<Dwords> {
        let (dag, args) = (self.dag, self.dag.args(node));
        let clamped = Modifiers { clamp: true, ..Modifiers::default() };
        let by_width =
            |opcodes: [Opcode; 3]| opcodes.get((from as usize).checked_sub(Type::B16 as usize)?).copied();
        Some(match op {
            Op::IAdd | Op::ISub => {
                let opcode = self.add_opcode(op);
                self.with_dpp(op, opcode, args).unwrap_or_else(|| self.alu(opcode, args))
            }
            Op::Shl | Op::LShr | Op::AShr if from == Type::B64 && !dag.target.has(VLshlrevB64) => {
                let opcode = match op {
                    Op::Shl => VLshlB64,
                    Op::LShr => VLshrB64,
                    _ => VAshrI64,
                };
                self.alu(opcode, args)
            }
            Op::Shl => self.alu(by_width([VLshlrevB16, VLshlrevB32, VLshlrevB64])?, &[args[1], args[0]]),
            Op::LShr => self.alu(by_width([VLshrrevB16, VLshrrevB32, VLshrrevB64])?, &[args[1], args[0]]),
            Op::AShr => self.alu(by_width([VAshrrevI16, VAshrrevI32, VAshrrevI64])?, &[args[1], args[0]]),
            _ if from != Type::B32 => return None,
            Op::IMul if let Some(signed) = self.is_24_bit_product(node) => {
                self.alu(if signed { VMulI32I24 } else { VMulU32U24 }, args)
            }
            Op::UMulHi if args.iter().all(|&arg| dag.unsigned_width(arg) <= 24) => {
                self.alu(VMulHiU32U24, args)
            }
            Op::Xor if dag.as_constant(args[1]) == Some(u32::MAX.into()) => self.alu(VNotB32, &args[..1]),
            Op::IAbs => {
                let negated =
                    self.compute(self.add_opcode(Op::ISub), &[&[Arg::Const(0)], &self.arg(node, 0)]);
                self.compute(VMaxI32, &[&self.arg(node, 0), &negated])
            }
            Op::Popcount => self.compute(VBcntU32B32, &[&self.arg(node, 0), &[Arg::Const(0)]]),
            Op::UAddSat => self.valu_with(self.add_opcode(Op::IAdd), args, clamped),
            Op::USubSat => self.valu_with(self.add_opcode(Op::ISub), args, clamped),
            Op::SAddSat => self.valu_with(VAddNcI32, args, clamped),
            Op::SSubSat => self.valu_with(VSubNcI32, args, clamped),
            _ => return None,
        })
    }

    pub(super) fn byte_to_float(&mut self, node: Node) -> Option<Dwords> {
        let (dag, source) = (self.dag, self.dag.arg(node, 0));
        if dag.ty(node) != Type::B32 || dag.unsigned_width(source) > 8 {
            return None;
        }
        let masked = dag.matching_imm(source, Op::And).filter(|&(_, mask)| mask == 0xff);
        let byte = masked.map_or(source, |(byte, _)| byte);
        let (value, offset) =
            dag.matching_imm(byte, Op::LShr).filter(|(_, it)| it % 8 == 0).unwrap_or((byte, 0));
        let opcodes = [VCvtF32Ubyte0, VCvtF32Ubyte1, VCvtF32Ubyte2, VCvtF32Ubyte3];
        Some(self.alu(opcodes[offset as usize / 8], &[value]))
    }

    /// If the fast 24-bit multiply gives the product `node`: whether the signed one does.
    pub(super) fn is_24_bit_product(&self, node: Node) -> Option<bool> {
        let (dag, args) = (self.dag, self.dag.args(node));
        match dag.op_of(node)? {
            Op::UMul24 => Some(false),
            Op::SMul24 => Some(true),
            Op::IMul if args.iter().all(|&arg| dag.unsigned_width(arg) <= 24) => Some(false),
            Op::IMul if args.iter().all(|&arg| dag.signed_width(arg) <= 24) => Some(true),
            _ => None,
        }
    }

    pub(super) fn add_wide(&mut self, op: Op, a: Dwords, b: Dwords, is_divergent: bool) -> Dwords {
        let subtracts = usize::from(op == Op::ISub);
        let [low, high] = if is_divergent {
            let [low, carry] = self.compute_both([VAddCoU32, VSubCoU32][subtracts], &[&a.low(), &b.low()]);
            [low, self.compute([VAddCoCiU32, VSubCoCiU32][subtracts], &[&a.high(), &b.high(), &carry])]
        } else if self.func.target.has(SAddNcU64)
            && [a, b].iter().all(|it| it[0].value().is_some() == it[1].value().is_some())
        {
            return self.compute([SAddNcU64, SSubNcU64][subtracts], &[&a, &b]);
        } else {
            let low = self.compute([SAddU32, SSubU32][subtracts], &[&a.low(), &b.low()]);
            [low, self.compute([SAddcU32, SSubbU32][subtracts], &[&a.high(), &b.high()])]
        };
        Dwords::pair(low[0], high[0])
    }

    pub(super) fn mad_wide(&mut self, node: Node, signed: bool) -> Dwords {
        let (args, target) = (self.dag.args(node), self.func.target);
        if !self.dag.is_divergent(node) && target.has(SMulHiU32) {
            let (low, high) = (
                self.alu(SMulI32, &args[..2]),
                self.alu(if signed { SMulHiI32 } else { SMulHiU32 }, &args[..2]),
            );
            let product = Dwords::pair(low[0], high[0]);
            return match self.dag.as_constant(args[2]) {
                Some(0) => product,
                _ => self.add_wide(Op::IAdd, product, self.arg(node, 2), false),
            };
        }
        let (mut inst, [result, _]) =
            self.alu_inst(if signed { VMadI64I32 } else { VMadU64U32 }, args, Modifiers::default());
        inst.flags.set(InstFlags::EARLY_CLOBBER, target.has_feature(Feature::MadIntraForwardingBug));
        self.push(inst);
        result
    }

    /// From 8 or 16 bits to 32. A plain load has extended its value already.
    pub(super) fn extend(&mut self, node: Node, signed: bool) -> Dwords {
        let (dag, value) = (self.dag, self.dag.arg(node, 0));
        let (place, from) = (self.place(value), dag.ty(value));
        let is_loaded = matches!(dag[value].kind, Kind::Part(_)) && self.is_extending_load(dag.arg(value, 0));
        if is_loaded && self.extends_sign[value.index()] == signed {
            return place;
        }
        match (signed, dag.is_divergent(node)) {
            (false, divergent) => self.compute(
                if divergent { VAndB32 } else { SAndB32 },
                &[&[Arg::Const(from.mask() as u32)], &place],
            ),
            (true, false) => self.compute(if from == Type::B8 { SSextI32I8 } else { SSextI32I16 }, &[&place]),
            (true, true) => self.compute(VBfeI32, &[&place, &[Arg::Const(0)], &[Arg::Const(from.bits())]]),
        }
    }

    /// One dword from two halves, each given as its dword and whether it is the high half of that.
    pub(super) fn pack_halves(
        &mut self,
        (low, low_is_high): (Arg, bool),
        (high, high_is_high): (Arg, bool),
    ) -> Arg {
        let is_vector = self.func.is_vgpr(low) || self.func.is_vgpr(high);
        let pick = |scalar, vector| if is_vector { vector } else { scalar };
        let sixteen = Arg::Const(16);
        let packed = match (low, high, low_is_high, high_is_high) {
            (_, Arg::Undef, false, _) => return low,
            (Arg::Const(low), Arg::Const(high), false, false) => {
                return Arg::Const(high << 16 | low & 0xffff);
            }
            (_, Arg::Const(0), false, _) => {
                self.compute(pick(SAndB32, VAndB32), &[&[Arg::Const(0xffff)], &[low]])
            }
            (Arg::Undef | Arg::Const(0), _, _, false) if is_vector => {
                self.compute(VLshlrevB32, &[&[sixteen], &[high]])
            }
            (.., true, false) if is_vector => self.compute(VAlignbitB32, &[&[high], &[low], &[sixteen]]),
            (.., false, _) | (.., true, true) if !is_vector && self.func.target.has(SPackLlB32B16) => {
                let opcodes = [SPackLlB32B16, SPackLhB32B16, SPackHhB32B16];
                self.compute(
                    opcodes[usize::from(low_is_high) + usize::from(high_is_high)],
                    &[&[low], &[high]],
                )
            }
            _ if is_vector && !self.func.target.has(VPermB32) => {
                let mut moved = |opcode, dword, stays| {
                    if stays { dword } else { self.compute(opcode, &[&[sixteen], &[dword]])[0] }
                };
                let (low, high) =
                    (moved(VLshrrevB32, low, !low_is_high), moved(VLshlrevB32, high, high_is_high));
                self.compute(VBfiB32, &[&[Arg::Const(0xffff)], &[low], &[high]])
            }
            _ if is_vector => {
                let bytes =
                    0x0504_0100 + 0x0202 * u32::from(low_is_high) + 0x0202_0000 * u32::from(high_is_high);
                self.compute(VPermB32, &[&[high], &[low], &[Arg::Const(bytes)]])
            }
            _ => {
                let (opcode, operand) =
                    if low_is_high { (SLshrB32, sixteen) } else { (SAndB32, Arg::Const(0xffff)) };
                let low = self.compute(opcode, &[&[low], &[operand]]);
                let (opcode, operand) =
                    if high_is_high { (SAndB32, Arg::Const(0xffff_0000)) } else { (SLshlB32, sixteen) };
                let high = self.compute(opcode, &[&[high], &[operand]]);
                self.compute(SOrB32, &[&low, &high])
            }
        };
        packed[0]
    }
}
