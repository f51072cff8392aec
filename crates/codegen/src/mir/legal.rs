//! Makes the sources of an instruction fit what the hardware can encode.

use smallvec::SmallVec;
use wavesmith_isa::{ConstantForm, Extension, Feature, Format, Opcode, OpcodeFlags, OperandClass, ValueType};

use super::{Arg, Class, Function, Inst, InstFlags, Value};

/// The value of an operand that is all constants.
pub fn constant_bits(operand: &[Arg]) -> Option<u64> {
    match *operand {
        [Arg::Const(bits)] => Some(bits.into()),
        [Arg::Const(low), Arg::Const(high)] => Some(u64::from(high) << 32 | u64::from(low)),
        _ => None,
    }
}

/// The scalar registers and the literal that a vector instruction reads so far.
#[derive(Default)]
struct Bus {
    registers: SmallVec<[(Arg, usize); 4]>,
    literal: Option<u32>,
    free: u8,
}

impl Bus {
    fn take_slot(&mut self) -> bool {
        self.free.checked_sub(1).map(|rest| self.free = rest).is_some()
    }

    fn take_registers(&mut self, operand: &[Arg]) -> bool {
        // Tuples that merely start alike may end up in different registers, so only single values are shared.
        let key = (operand[0], operand.len());
        let fits = (operand.len() == 1 && self.registers.contains(&key)) || self.take_slot();
        if fits {
            self.registers.push(key);
        }
        fits
    }

    fn take_literal(&mut self, word: u32) -> bool {
        let fits = self.literal == Some(word) || (self.literal.is_none() && self.take_slot());
        if fits {
            self.literal = Some(word);
        }
        fits
    }
}

impl Function {
    /// A copy of `arg` in a new value of `class`. A VGPR reaches an SGPR only in a copy that `fix_sgpr_copies`
    /// has yet to see.
    pub fn copy_to(&mut self, class: Class, arg: Arg) -> (Value, Inst) {
        let opcode = match class {
            Class::Vgpr => Opcode::VMovB32,
            Class::Sgpr => Opcode::SMovB32,
            Class::Mask => self.target.by_wave_size(Opcode::SMovB32, Opcode::SMovB64),
        };
        let value = self.new_value(class);
        let source = match (class, arg) {
            (Class::Mask, Arg::Const(bits)) => self.constant_mask(bits != 0),
            _ => &[arg],
        };
        (value, self.new_inst(opcode, &[&[value.into()]], &[source]))
    }

    /// As `copy_to`, with the copy appended to `code`.
    pub(crate) fn push_copy(&mut self, class: Class, arg: Arg, code: &mut Vec<Inst>) -> Value {
        let (value, inst) = self.copy_to(class, arg);
        code.push(inst);
        value
    }

    /// Rewrites the sources of `inst` that cannot stay as they are: scalars and constants where VGPRs are needed,
    /// those beyond the constant bus, literals that have no room, and constants in tuples. `copy` gives a value
    /// of a class that holds an argument, and is told whether it is for a tuple. VGPRs in scalar operands stay.
    pub fn legalize_sources(
        &mut self,
        inst: &Inst,
        mut copy: impl FnMut(&mut Function, Class, Arg, bool) -> Value,
    ) {
        let Some(opcode) = inst.opcode() else { return };
        let (info, target) = (opcode.info(), self.target);
        let is_valu = info.format.is_valu();
        let needs_vgprs = match inst.modifiers.extension {
            Extension::None => false,
            Extension::Sdwa(_) => !target.has_feature(Feature::SdwaScalar),
            _ => true,
        };
        let slots = if is_valu { target.constant_bus_limit(opcode) } else { u8::MAX };
        let free = slots - u8::from(opcode.is(OpcodeFlags::READS_VCC | OpcodeFlags::READS_M0));
        if !needs_vgprs && self.is_plainly_legal(inst, opcode, free) {
            return;
        }
        let mut bus = Bus { free, ..Bus::default() };
        let takes_literal = self.takes_literal(inst, opcode);
        // Sources that cannot move to VGPRs have the first claim on the bus.
        for movable in [false, true] {
            for index in 0..inst.source_count() {
                let (class, ty) = match info.sources.get(index) {
                    Some(source) => (source.class, source.ty),
                    None if inst.flags.contains(InstFlags::VCC_SOURCE) => continue,
                    None => (OperandClass::Vgpr, ValueType::Variable),
                };
                let class =
                    if needs_vgprs && class == OperandClass::Any { OperandClass::Vgpr } else { class };
                let operand = self.source(inst, index);
                let is_movable =
                    matches!(class, OperandClass::Any | OperandClass::Vgpr) && ty != ValueType::LaneMask;
                if operand.is_empty() || is_movable != movable || class == OperandClass::Literal {
                    continue;
                }
                let has_vgpr = operand.iter().any(|&arg| self.is_vgpr(arg));
                let constant =
                    constant_bits(operand).and_then(|bits| target.constant_form(target.resolve(ty), bits));
                let is_scalar = operand.iter().all(|arg| !matches!(arg, Arg::Const(_))) && !has_vgpr;
                let file = match (class, constant) {
                    (OperandClass::Vgpr, _) => Class::Vgpr,
                    (OperandClass::Any, _) if has_vgpr => Class::Vgpr,
                    (OperandClass::Any | OperandClass::Scalar, Some(ConstantForm::Inline(_))) => continue,
                    (OperandClass::Any | OperandClass::Scalar, Some(ConstantForm::Literal(word)))
                        if takes_literal && bus.take_literal(word) =>
                    {
                        continue;
                    }
                    _ if (if is_scalar { bus.take_registers(operand) } else { bus.take_slot() }) => {
                        Class::Sgpr
                    }
                    _ if movable => Class::Vgpr,
                    _ => Class::Sgpr,
                };
                let in_tuple = operand.len() > 1 || inst.tied_source() == Some(index);
                let is_undefined = operand.iter().all(|&arg| arg == Arg::Undef);
                for position in 0..operand.len() {
                    let arg = match self.source(inst, index)[position] {
                        Arg::Undef if is_undefined && position == 0 => Arg::Const(0),
                        Arg::Undef => continue,
                        arg @ Arg::Const(_) => arg,
                        arg if file == Class::Vgpr && !self.is_vgpr(arg) => arg,
                        _ => continue,
                    };
                    self.source_mut(inst, index)[position] = copy(self, file, arg, in_tuple).into();
                }
            }
        }
    }

    /// Recognises the usual instruction, which has only registers of the right file and constants that it has room for.
    fn is_plainly_legal(&self, inst: &Inst, opcode: Opcode, bus_slots: u8) -> bool {
        use OperandClass::{Any, Scalar, Sgpr, Vgpr};
        let Some(rows) = opcode.info().sources.get(..inst.source_count()) else { return false };
        let (mut scalars, mut literals) = (0, 0);
        let is_scalar = |&arg: &Arg| match arg {
            Arg::Value(value) => self.classes[value] != Class::Vgpr,
            _ => matches!(arg, Arg::Fixed(_)),
        };
        for (index, row) in rows.iter().enumerate() {
            match (row.class, self.source(inst, index)) {
                (_, []) => {}
                (Any | Vgpr, args) if args.iter().all(|&arg| self.is_vgpr(arg)) => {}
                (Any | Scalar, &[Arg::Const(bits)]) => {
                    match self.target.constant_form(self.target.resolve(row.ty), bits.into()) {
                        Some(ConstantForm::Inline(_)) => {}
                        Some(ConstantForm::Literal(_)) => literals += 1,
                        None => return false,
                    }
                }
                (Any | Scalar | Sgpr, args) if args.iter().all(is_scalar) => scalars += 1,
                _ => return false,
            }
        }
        scalars + literals <= bus_slots
            && (literals == 0 || (literals == 1 && self.takes_literal(inst, opcode)))
    }

    /// Before gfx10 a vector instruction's literal needs a short encoding, which has it in source 0 and has no modifiers.
    fn takes_literal(&self, inst: &Inst, opcode: Opcode) -> bool {
        let info = opcode.info();
        info.format.is_salu()
            || self.target.has_feature(Feature::Vop3Literal)
                && info.format.is_vop()
                && inst.modifiers.extension == Extension::None
            || opcode == Opcode::VMovB32
            || matches!(self.target.format(opcode), Some(Format::Vop1 | Format::Vop2))
                && info.defs.len() == 1
                && inst.modifiers == wavesmith_isa::Modifiers::default()
                && match inst.source_count() {
                    1 => true,
                    2 if self.is_vgpr(self.source(inst, 1)[0]) => true,
                    2 => {
                        self.is_vgpr(self.source(inst, 0)[0])
                            && info.swapped.is_some_and(|it| self.target.has_short(it))
                    }
                    _ => false,
                }
    }
}
