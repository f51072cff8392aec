//! Gives each written operand its place in an instruction, and picks the encoding.

use super::cursor::Cursor;
use super::immediates::Immediates;
use super::operands::{Term, Written, joined};
use super::text::Text;
use super::{Constants, Error, Instruction, Pending, PendingField, Result, constants};
use crate::layout::RESULT_BIT;
use crate::{
    Encoding, Extension, Feature, Format, Half, Illegal, ImageOp, Inst, ModifierFlags, Nsa, OpcodeFlags,
    Operand, OperandClass, OperandInfo, Reg, Target, ValueType, encode_dual, encoded_words, spelling,
};

/// Reads an instruction or a dual-issue pair. Without a suffix it gets the shortest encoding that holds it.
pub fn instruction<'a>(
    target: Target,
    mut text: Cursor<'a>,
    constants: Constants,
) -> Result<Instruction<'a>> {
    let values = Immediates { target, constants };
    let mut first = Text::read(&mut text, values)?;
    first.settle_offset(target)?;
    if first.encoding == Some(Encoding::Dual) {
        text.expect("::")?;
        let second = Text::read(&mut text, values)?;
        text.end()?;
        return pair(target, &first, &second);
    }
    text.end()?;
    let is_vop = first.opcode.format().is_vop();
    let has_long = is_vop && !first.opcode.is(OpcodeFlags::SHORT_ONLY);
    let is_sdwa = matches!(first.named.modifiers.extension, Extension::Sdwa(_));
    let single = |encoding| Builder::new(target, &first, encoding)?.checked();
    match first.encoding {
        Some(Encoding::Long) if !is_vop && target.format(first.opcode) != Some(Format::Vintrp) => {
            single(Encoding::Short)
        }
        Some(encoding) => single(encoding),
        None if !has_long || is_sdwa => single(Encoding::Short),
        None if !target.has_short(first.opcode) => single(Encoding::Long),
        None => single(Encoding::Short).or_else(|short| {
            let has_form =
                first.named.modifiers.extension == Extension::None || target.has_feature(Feature::LongDpp);
            if has_form { single(Encoding::Long) } else { Err(short) }
        }),
    }
}

fn pair<'a>(target: Target, first: &Text<'a>, second: &Text<'a>) -> Result<Instruction<'a>> {
    if second.encoding != Some(Encoding::Dual) {
        return Err(Error::new(second.offset, "the second half of a pair must start with `v_dual_`"));
    }
    if !target.has_dual_issue() {
        let message =
            format_args!("{} has no dual issue in wave{}", target.name(), target.wave_size().lanes());
        return Err(Error::new(first.offset, message));
    }
    let (x, y) =
        (Builder::new(target, first, Encoding::Dual)?, Builder::new(target, second, Encoding::Dual)?);
    if let (Some(first), Some(second)) = (&x.pending, &y.pending)
        && first.value != second.value
    {
        return Err(Error::new(second.offset, Illegal::Literal));
    }
    for (x_inst, y_inst) in [(x.inst, y.inst), (x.with_other_literal(), y.with_other_literal())] {
        encode_dual(target, &x_inst, &y_inst, &mut Vec::new()).map_err(|error| {
            let is_second = encoded_words(target, &x_inst.with_encoding(Encoding::Short)).is_ok()
                && matches!(error.reason, Illegal::Def(_) | Illegal::Source(_));
            if is_second { y.refusal(error.reason) } else { x.refusal(error.reason) }
        })?;
    }
    Ok(Instruction { inst: x.inst, dual: Some(y.inst), pending: x.pending.or(y.pending) })
}

/// The place of an operand.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Slot {
    Def(usize),
    Source(usize),
    /// The first of [`Inst::scales`].
    Scale,
}

struct Builder<'t, 'a> {
    target: Target,
    text: &'t Text<'a>,
    inst: Inst,
    /// For each written operand.
    slots: Vec<Slot>,
    pending: Option<Pending<'a>>,
}

impl<'t, 'a> Builder<'t, 'a> {
    fn new(target: Target, text: &'t Text<'a>, encoding: Encoding) -> Result<Self> {
        let inst = Inst {
            modifiers: text.named.modifiers,
            ..Inst::new(text.opcode, &[], &[]).with_encoding(encoding)
        };
        let mut builder = Builder { target, text, inst, slots: Vec::new(), pending: text.branch.clone() };
        let returns = builder.take_return_bit();
        builder.lay_out(returns)?;
        for (slot, written) in builder.slots.clone().into_iter().zip(&text.operands) {
            builder.set(slot, written)?;
        }
        builder.complete(returns)?;
        Ok(builder)
    }

    fn mnemonic(&self) -> &'static str {
        self.target.mnemonic(self.inst.opcode)
    }

    /// Whether it is an atomic that the cache controls tell to return its result.
    fn take_return_bit(&mut self) -> bool {
        let cache = &mut self.inst.modifiers.cache;
        let returns = self.inst.opcode.is_atomic() && (cache.glc || cache.hint & 1 != 0);
        if returns {
            (cache.glc, cache.hint) = (false, cache.hint & !1);
        }
        returns
    }

    /// Finds the slots, in the order in which the printer writes them.
    fn lay_out(&mut self, returns: bool) -> Result {
        use Slot::{Def, Scale, Source};
        let (opcode, operands) = (self.inst.opcode, &self.text.operands);
        let info = opcode.info();
        let data = |source| if opcode.is(OpcodeFlags::STORES) { Source(source) } else { Def(0) };
        let [first, second] = self.target.lds_data_order(opcode).map(|index| Source(index.into()));
        let order: &[Slot] = match info.format {
            Format::Ds => &[Def(0), Source(0), first, second],
            Format::Mubuf | Format::Mtbuf => &[data(3), Source(1), Source(0), Source(2)],
            Format::Mimg => &[data(2), Source(3), Source(0), Source(1)],
            format if format.is_flat_like() => &[Def(0), Source(0), Source(2), Source(1)],
            _ if opcode.has_scales() => &[Def(0), Source(0), Source(1), Source(2), Scale, Source(3)],
            _ => &[Def(0), Def(1), Source(0), Source(1), Source(2), Source(3)],
        };
        let writes_only_exec = info.format == Format::Vopc
            && opcode.is(OpcodeFlags::WRITES_EXEC)
            && !self.target.has_feature(Feature::CmpxWritesMask);
        let is_written = |slot: &Slot| match *slot {
            Def(0) if writes_only_exec || self.inst.modifiers.has(ModifierFlags::LDS) => false,
            Def(1) if opcode.is_exchange() => false,
            Scale => true,
            Def(index) => {
                info.defs.get(index).is_some_and(|row| returns || !(row.optional && opcode.is_atomic()))
            }
            Source(index) => {
                info.tied != Some(index as u8)
                    && info.sources.get(index).is_some_and(|row| row.class != OperandClass::Absent)
            }
        };
        self.slots = order.iter().copied().filter(is_written).collect();

        // A short encoding has no choice of lane mask, so that may be left out.
        if self.inst.encoding == Encoding::Dual
            || self.inst.encoding == Encoding::Short && operands.len() < self.slots.len()
        {
            let is_mask = |slot: &mut Slot| match *slot {
                Def(index) => info.defs[index].ty == ValueType::LaneMask,
                Source(index) => info.sources[index].ty == ValueType::LaneMask,
                Scale => false,
            };
            for slot in self.slots.extract_if(.., is_mask) {
                *operand_in(&mut self.inst, slot) = self.target.vcc();
            }
        }
        if info.format == Format::Smem && operands.len() + 1 == self.slots.len() {
            self.slots.pop_if(|slot| *slot == Source(1));
        }
        if operands.len() == self.slots.len() {
            return Ok(());
        }
        let offset = operands.get(self.slots.len()).map_or(self.text.end, |extra| extra.offset);
        let bit = if self.target.has_feature(Feature::CacheScopes) {
            "th:TH_ATOMIC_RETURN"
        } else {
            spelling::cache_bits(self.target, info.format)[0]
        };
        let condition = match opcode.is_atomic() && info.format.is_flat_like() {
            true => format!(" {} `{bit}`", if returns { "with" } else { "without" }),
            false => String::new(),
        };
        let problem = if operands.len() < self.slots.len() { "few" } else { "many" };
        Err(Error::new(offset, format_args!("too {problem} operands for `{}`{condition}", self.mnemonic())))
    }

    fn set(&mut self, slot: Slot, written: &Written<'a>) -> Result {
        let (opcode, target) = (self.inst.opcode, self.target);
        let info = opcode.info();
        let (row, bit) = match slot {
            Slot::Def(index) => (info.defs[index], RESULT_BIT),
            Slot::Source(index) => (info.sources[index], 1 << index),
            Slot::Scale => return self.set_scale(written),
        };
        let is_number = matches!(written.term, Term::Integer(_) | Term::Float(_));
        let takes_signs = matches!(slot, Slot::Source(index) if info.takes_float_modifiers(index))
            && (info.format != Format::Vop3p || opcode.is(OpcodeFlags::MIXED));
        if (written.neg || written.abs) && !takes_signs {
            return Err(written.error("this operand takes no `neg` or `abs`"));
        }
        let modifiers = &mut self.inst.modifiers;
        let folds = is_number
            && info.format.is_vop()
            && self.inst.encoding != Encoding::Long
            && modifiers.extension == Extension::None;
        modifiers.neg |= if written.neg && !folds { bit } else { 0 };
        modifiers.abs |= if written.abs && !folds { bit } else { 0 };
        if let (true, Extension::Sdwa(sdwa)) = (written.sext, &mut modifiers.extension) {
            sdwa.sext |= bit;
        }
        if written.half.is_some() && !(row.ty.is_16_bit() && target.has_feature(Feature::True16)) {
            return Err(written.error("this operand is a whole register, and takes no `.l` or `.h`"));
        }
        modifiers.op_sel |= if written.half == Some(Half::High) { bit } else { 0 };

        let operand = match (&written.term, slot) {
            // LLVM spells a sample whose result is not wanted so, and encodes the first VGPR.
            (Term::Off, Slot::Def(0)) if opcode.image().is_some_and(|image| image.op == ImageOp::Sample) => {
                Operand::vgprs(0, target.def_dwords(&self.inst, 0))
            }
            (Term::Off, _) => Operand::Off,
            (Term::Null, Slot::Source(1)) if info.format == Format::Smem && target.null_code().is_some() => {
                Operand::Off
            }
            (Term::Null, Slot::Source(2))
                if matches!(info.format, Format::Mubuf | Format::Mtbuf)
                    && !target.has_feature(Feature::ConstantSoffset) =>
            {
                Operand::Const(0)
            }
            (Term::Null, _) => Operand::Null,
            // An aperture has one name at both widths.
            (Term::Registers(range), _) if (Reg::SHARED_BASE..=Reg::PRIVATE_LIMIT).contains(&range.first) => {
                range.first.range(row.ty.dwords(target.wave_size()).unwrap_or(1)).into()
            }
            (&Term::Registers(range), _) => range.into(),
            (Term::List(ranges), Slot::Source(3))
                if info.format == Format::Mimg && target.has_feature(Feature::ImageDim) =>
            {
                let numbers: Option<Vec<_>> = ranges[..ranges.len() - 1]
                    .iter()
                    .flat_map(|range| range.iter().map(Reg::as_vgpr))
                    .collect();
                let nsa = numbers.and_then(|numbers| Nsa::new(&numbers));
                self.inst.nsa = nsa.ok_or_else(|| self.refusal(Illegal::Source(3)))?;
                ranges[ranges.len() - 1].into()
            }
            (Term::List(ranges), _) => joined(ranges)
                .ok_or_else(|| written.error("the registers of this list must be consecutive"))?
                .into(),
            (_, Slot::Def(index)) => return Err(self.refusal(Illegal::Def(index))),
            (Term::Open(value), Slot::Source(index)) => {
                if matches!(row.class, OperandClass::Vgpr | OperandClass::Sgpr) {
                    return Err(self.refusal(Illegal::Source(index)));
                }
                if self.pending.as_ref().is_some_and(|other| other.value != *value) {
                    return Err(written.error(Illegal::Literal));
                }
                self.pending = Some(Pending {
                    field: PendingField::Literal,
                    value: value.clone(),
                    offset: written.offset,
                });
                Operand::Literal(0)
            }
            (_, Slot::Source(index)) => constants::source(target, &self.inst, index, written, folds)?,
            (_, Slot::Scale) => return self.set_scale(written),
        };
        *operand_in(&mut self.inst, slot) = operand;
        Ok(())
    }

    fn set_scale(&mut self, written: &Written) -> Result {
        let number = match written.term {
            Term::Registers(range) if range.len == 1 && !(written.neg || written.abs) => {
                range.first.as_vgpr()
            }
            _ => None,
        };
        self.inst.set_scales([number.ok_or_else(|| written.error("a scale is one VGPR"))?; 2]);
        Ok(())
    }

    /// Fills in the operands that repeat others, and checks what the encoder cannot see.
    fn complete(&mut self, returns: bool) -> Result {
        let (inst, target) = (&mut self.inst, self.target);
        let info = inst.opcode.info();
        let data = match info.format {
            Format::Mubuf => inst.sources[3].regs(),
            Format::Mimg => inst.sources[2].regs(),
            _ => None,
        };
        if let Some(data) = data.filter(|_| returns && !info.defs.is_empty()) {
            inst.defs[0] = data.first.range(target.def_dwords(inst, 0)).into();
        }
        if let Some(result) = inst.defs[0].regs().filter(|_| data.is_none() && inst.modifiers.hides_status())
        {
            inst.defs[0] = result.first.range(result.len.saturating_add(1)).into();
        }
        if inst.opcode.is_exchange() {
            inst.defs[1] = inst.sources[0];
        }
        if let Some(tied) = info.tied {
            inst.sources[usize::from(tied)] = inst.defs[0];
        }
        if inst.modifiers.has(ModifierFlags::COMPRESSED) && info.format == Format::Exp {
            // Each register stands for two channels, and the first of the two decides.
            inst.sources = [inst.sources[0], inst.sources[2], Operand::Off, Operand::Off];
        }
        if info.format == Format::Mimg && target.has_feature(Feature::ImageDim) {
            return self.check_addresses();
        }
        Ok(())
    }

    fn check_addresses(&self) -> Result {
        if self.text.named.place_of("dim").is_none()
            && !self.inst.opcode.image().is_some_and(|image| image.is_ray())
        {
            return Err(Error::new(self.text.end, "expected `dim:`"));
        }
        let needed = usize::from(self.target.source_dwords(&self.inst, 3));
        let given = self.inst.image_addresses().count();
        let operands = self.target.image_address_operands(&self.inst);
        let fits = match &self.text.operands[1].term {
            Term::List(ranges) => operands.is_some_and(|operands| operands.as_slice() == ranges),
            // LLVM pads a long range to a size that its registers come in.
            _ => given == needed || needed > 4 && given == needed.next_power_of_two(),
        };
        if fits { Ok(()) } else { Err(self.refusal(Illegal::Source(3))) }
    }

    /// The instruction with another number in a pending literal. Both are legal only if nothing else needs the literal.
    fn with_other_literal(&self) -> Inst {
        let mut inst = self.inst;
        for (&slot, written) in self.slots.iter().zip(&self.text.operands) {
            if let (Slot::Source(index), Term::Open(_)) = (slot, &written.term) {
                inst.sources[index] = Operand::Literal(inst.opcode.info().sources[index].ty.literal_value(1));
            }
        }
        inst
    }

    fn checked(self) -> Result<Instruction<'a>> {
        let other = self.pending.as_ref().map(|_| self.with_other_literal());
        for inst in [self.inst].iter().chain(&other) {
            encoded_words(self.target, inst).map_err(|error| self.refusal(error.reason))?;
        }
        Ok(Instruction { inst: self.inst, dual: None, pending: self.pending })
    }

    /// The encoder's verdict, at the operand or modifier that it is about.
    fn refusal(&self, reason: Illegal) -> Error {
        let (text, info) = (self.text, self.inst.opcode.info());
        let written = |slot| Some(&text.operands[self.slots.iter().position(|&known| known == slot)?]);
        let operand = match reason {
            Illegal::Def(index) => written(Slot::Def(index))
                .map(|it| (it, info.defs[index], self.target.def_dwords(&self.inst, index))),
            Illegal::Source(index) => written(Slot::Source(index))
                .map(|it| (it, info.sources[index], self.target.source_dwords(&self.inst, index))),
            _ => None,
        };
        if let Some((written, OperandInfo { class, ty, .. }, dwords)) = operand {
            let (count, plural) =
                if dwords == 1 { ("one".to_owned(), "") } else { (dwords.to_string(), "s") };
            let (kind, others) = match class {
                OperandClass::Any => ("register", " or a constant"),
                OperandClass::Scalar => ("scalar register", " or a constant"),
                OperandClass::Sgpr => ("scalar register", ""),
                OperandClass::Agpr => ("AGPR", ""),
                _ => ("VGPR", ""),
            };
            let is_vgpr = matches!(written.term, Term::Registers(range) if range.is_vgpr());
            let has_width = !matches!(written.term, Term::Registers(range) if range.len != dwords);
            let mnemonic = self.mnemonic();
            return match class {
                _ if dwords == 0 => {
                    written.error("expected `off`, since there is neither `offen` nor `idxen`")
                }
                _ if ty == ValueType::LaneMask && !has_width => {
                    let lanes = self.target.wave_size().lanes();
                    written.error(format_args!("in wave{lanes} a lane mask is {count} {kind}{plural}"))
                }
                OperandClass::Literal => written.error("expected a number"),
                OperandClass::Any if has_width && !is_vgpr => {
                    written.error("this encoding needs a VGPR here")
                }
                _ => written.error(format_args!("`{mnemonic}` needs {count} {kind}{plural}{others} here")),
            };
        }
        let offset = match (reason, text.named.all()) {
            (Illegal::Field(name), _) => text.named.place_of(name),
            (Illegal::Modifier, &[(_, only)]) => Some(only),
            _ => None,
        };
        Error::new(
            offset.unwrap_or(text.offset),
            format_args!("cannot encode `{}`: {reason}", self.mnemonic()),
        )
    }
}

fn operand_in(inst: &mut Inst, slot: Slot) -> &mut Operand {
    match slot {
        Slot::Def(index) => &mut inst.defs[index],
        Slot::Source(index) => &mut inst.sources[index],
        Slot::Scale => unreachable!("the first scale is no `Operand`"),
    }
}
