//! Instructions for testing the tables: each opcode in each form, with one operand or modifier varied at a time.
//! Many candidates are illegal; `is_encodable` tells which.

use crate::*;

/// Candidates for `opcode`, legal or not. Each is in the form in which `decode` would give it.
pub fn candidates(target: Target, opcode: Opcode) -> Vec<Inst> {
    let mut all = Vec::new();
    for form in forms(target, opcode) {
        all.push(form);
        let changed = modifier_changes(target, &form).into_iter().map(|modifiers| Inst { modifiers, ..form });
        all.extend(changed.chain(operand_changes(target, &form)).map(|inst| fitted(target, inst)));
    }
    all
}

/// Candidates for dual issue: each pair of opcodes, with a few kinds of source.
pub fn pair_candidates(target: Target) -> Vec<[Inst; 2]> {
    let pairable = Opcode::ALL.iter().filter(|opcode| opcode.info().can_pair() && target.has(**opcode));
    let plain: Vec<_> = pairable.map(|&opcode| plain(target, opcode).with_encoding(Encoding::Dual)).collect();
    let mut pairs = Vec::new();
    for (&x, &y) in plain.iter().flat_map(|x| plain.iter().map(move |y| (x, y))) {
        let moved = |operand: Operand| match operand {
            Operand::Reg(range) if range.is_vgpr() => range.first.offset(101).into(),
            other => other,
        };
        let y = Inst { defs: y.defs.map(moved), sources: y.sources.map(moved), ..y };
        let choices = [
            x.sources[0],
            y.sources[0],
            Operand::sgpr(3),
            Operand::sgpr(4),
            Operand::Const(7),
            Operand::Const(LITERAL),
        ];
        for (first, second) in choices.into_iter().flat_map(|first| choices.map(|second| (first, second))) {
            let mut pair = [x, y];
            (pair[0].sources[0], pair[1].sources[0]) = (first, second);
            pairs.push(pair);
        }
    }
    pairs
}

const LITERAL: u64 = 0x1234;

fn plain(target: Target, opcode: Opcode) -> Inst {
    let info = opcode.info();
    let operand = |row: &OperandInfo, number: u8| match row.class {
        _ if row.ty == ValueType::LaneMask => target.vcc(),
        OperandClass::Any | OperandClass::Vgpr => Operand::vgpr(number + target.vgpr_alignment(2)),
        OperandClass::Agpr => Operand::agprs(number, 1),
        OperandClass::Sgpr | OperandClass::Scalar => Operand::sgpr(number),
        OperandClass::Literal => Operand::Const(LITERAL),
        OperandClass::Absent => Operand::Off,
    };
    let defs: Vec<_> = info.defs.iter().zip([16, 12]).map(|(row, number)| operand(row, number)).collect();
    let sources: Vec<_> =
        info.sources.iter().zip([32, 40, 48, 56]).map(|(row, number)| operand(row, number)).collect();
    let mut inst = Inst::new(opcode, &defs, &sources);
    match (opcode, info.format) {
        _ if opcode.is(OpcodeFlags::GDS_ONLY) => inst.modifiers.flags = ModifierFlags::GDS,
        _ if opcode.names_barrier() || opcode == Opcode::VWritelaneB32 => {
            inst.sources[sources.len() / 2] = Operand::M0
        }
        (_, Format::Sopk) if opcode.name().starts_with("s_waitcnt") => inst.sources[0] = Operand::Null,
        (_, Format::Vopc)
            if opcode.is(OpcodeFlags::WRITES_EXEC) && !target.has_feature(Feature::CmpxWritesMask) =>
        {
            inst.defs[0] = Operand::Off
        }
        (_, Format::Smem | Format::Scratch) => inst.sources[1] = Operand::Off,
        (_, Format::Mubuf | Format::Mtbuf) if !sources.is_empty() => {
            inst.modifiers.flags = ModifierFlags::OFFEN
        }
        _ => {}
    }
    if opcode.has_scales() {
        inst.set_scales([7, 9]);
    }
    if opcode.is_mfma() && !target.has_feature(Feature::UnifiedRegisters) {
        move_data_to_agprs(&mut inst);
    }
    if target.atomic_cannot_return(opcode) {
        inst.defs[0] = Operand::Off;
    }
    if let Some(image) = opcode.image().filter(|image| !image.is_ray()) {
        inst.modifiers.dmask = if image.is_compare_swap() { 3 } else { 1 };
        inst.modifiers.dim = if image.op == ImageOp::MsaaLoad { Dim::D2Msaa } else { Dim::D1 };
    }
    fitted(target, inst)
}

/// Moves the result, and the data or the accumulator.
fn move_data_to_agprs(inst: &mut Inst) {
    let is_dense = inst.opcode.matrix().is_some_and(|matrix| !matrix.sparse);
    let data = if is_dense { 2..3 } else { Target::data_sources(inst.opcode) };
    for operand in inst.sources[data].iter_mut().chain(&mut inst.defs[..1]) {
        if let Some((number, len)) =
            operand.regs().and_then(|range| Some((range.first.as_vgpr()?, range.len)))
        {
            *operand = Operand::agprs(number, len);
        }
    }
}

/// The opcode in each encoding, with and without each kind of extension word.
fn forms(target: Target, opcode: Opcode) -> Vec<Inst> {
    let inst = plain(target, opcode);
    if !opcode.format().is_vop() {
        return vec![inst];
    }
    let extensions = [
        Extension::None,
        Extension::Dpp(Dpp::new(if target.has_wide_dpp(opcode) {
            DppControl::RowShare(3)
        } else {
            DppControl::RowShr(3)
        })),
        Extension::Dpp8(Dpp8::from_bits(0o01234567, false)),
        Extension::Sdwa(Sdwa { sources: [Select::Byte1, Select::Dword], ..Sdwa::default() }),
    ];
    let form =
        |encoding, extension| Inst { encoding, modifiers: Modifiers { extension, ..inst.modifiers }, ..inst };
    [Encoding::Short, Encoding::Long]
        .into_iter()
        .flat_map(|encoding| extensions.map(|extension| form(encoding, extension)))
        .collect()
}

/// Gives registers the widths and ties that the modifiers call for.
fn fitted(target: Target, mut inst: Inst) -> Inst {
    let info = inst.opcode.info();
    let resized = |operand: Operand, dwords| match operand {
        Operand::Reg(_) if dwords == 0 => Operand::Off,
        Operand::Reg(range) => range.first.range(dwords).into(),
        other => other,
    };
    let data = match info.format {
        Format::Mubuf => Some(3),
        Format::Mimg => Some(2),
        _ => None,
    };
    if let Some(data) = data.filter(|_| inst.opcode.is_atomic() && inst.defs[0] != Operand::Off) {
        inst.defs[0] = inst.sources[data];
    }
    for index in 0..info.defs.len() {
        inst.defs[index] = resized(inst.defs[index], target.def_dwords(&inst, index));
    }
    for index in 0..info.sources.len() {
        let leading =
            if index == 3 && info.format == Format::Mimg { inst.nsa.vgprs().len() as u8 } else { 0 };
        inst.sources[index] =
            resized(inst.sources[index], target.source_dwords(&inst, index).saturating_sub(leading));
    }
    if inst.modifiers.has(ModifierFlags::LDS) {
        inst.defs[0] = Operand::Off;
    }
    if let Some(tied) = info.tied {
        inst.sources[usize::from(tied)] = inst.defs[0];
    }
    if inst.opcode.is_exchange() {
        inst.defs[1] = inst.sources[0];
    }
    if let Some(operands) = target.image_address_operands(&inst)
        && let Some((&last, leading)) = operands.as_slice().split_last()
    {
        let numbers: Vec<_> =
            leading.iter().flat_map(|range| range.iter()).filter_map(Reg::as_vgpr).collect();
        (inst.nsa, inst.sources[3]) = (Nsa::new(&numbers).unwrap_or_default(), last.into());
    }
    inst
}

fn operand_choices(target: Target, row: &OperandInfo) -> Vec<Operand> {
    let registers =
        [Reg::vgpr(100), Reg::vgpr(200), Reg::sgpr(72), Reg::VCC_LO, Reg::M0, Reg::EXEC_LO, Reg::ttmp(4)];
    let mut choices: Vec<Operand> = registers.map(Operand::from).into();
    choices.push(Operand::Off);
    if target.addressable_agprs() != 0 {
        choices.extend([Operand::agprs(100, 1), Operand::agprs(19, 1), Operand::vgpr(19)]);
    }
    if row.class != OperandClass::Sgpr || row.ty == ValueType::LaneMask {
        choices.extend([Operand::Null].into_iter().filter(|_| row.class != OperandClass::Scalar));
        let ty = target.resolve(row.ty);
        let inline = [128, 192, 208, 242, 248].into_iter().filter_map(|code| ty.inline_value(code));
        let literals = [LITERAL as u32, 0xc123_d567].map(|word| ty.literal_value(word));
        choices.extend(inline.chain(literals).map(Operand::Const));
    }
    if row.class == OperandClass::Scalar && row.ty == ValueType::B32 {
        choices.push(Operand::Literal(1));
    }
    choices
}

fn operand_changes(target: Target, form: &Inst) -> Vec<Inst> {
    let info = form.opcode.info();
    let mut changed = Vec::new();
    let mut change = |edit: &dyn Fn(&mut Inst)| {
        let mut inst = *form;
        edit(&mut inst);
        changed.push(inst);
    };
    for (index, row) in info.defs.iter().enumerate() {
        for choice in operand_choices(target, row).into_iter().filter(|choice| choice.constant().is_none()) {
            change(&|inst| inst.defs[index] = choice);
        }
    }
    for (index, row) in info.sources.iter().enumerate() {
        // Without 16-bit arithmetic, LLVM takes a constant for a half only in the short encoding.
        let is_unspelt = row.ty == ValueType::F16
            && form.encoding == Encoding::Long
            && !target.has_feature(Feature::HalfAlu);
        for choice in
            operand_choices(target, row).into_iter().filter(|it| !is_unspelt || it.constant().is_none())
        {
            change(&|inst| inst.sources[index] = choice);
        }
    }
    // LLVM 22 lacks the form of these two that has a scalar base and a result in AGPRs.
    let is_lacking = matches!(form.opcode, Opcode::GlobalAtomicAddF32 | Opcode::GlobalAtomicPkAddF16);
    if target.addressable_agprs() != 0 && !is_lacking {
        change(&move_data_to_agprs);
    }
    let scalars = [Operand::sgpr(8), Operand::sgpr(10), Operand::Const(LITERAL), Operand::Off];
    for (first, second) in scalars.into_iter().flat_map(|first| scalars.map(|second| (first, second))) {
        change(&|inst| inst.sources[..2].copy_from_slice(&[first, second]));
    }
    match (form.opcode, info.format) {
        _ if info.sources.first().is_some_and(|row| row.ty.is_16_bit()) => {
            change(&|inst| (inst.sources[0], inst.modifiers.op_sel) = (Operand::sgpr(5), 1));
            change(&|inst| (inst.sources[0], inst.modifiers.op_sel) = (Operand::sgpr(5), 9));
            change(&|inst| (inst.sources[0], inst.modifiers.neg) = (Operand::Const(0x3c00), 1));
        }
        (Opcode::SMovB64, _) => change(&|inst| inst.sources[0] = Reg::SHARED_BASE.into()),
        (Opcode::SMovB32, _) => change(&|inst| inst.sources[0] = Reg::FLAT_SCRATCH_HI.into()),
        (Opcode::VMovB32, _) => change(&|inst| inst.sources[0] = Reg::SCC.into()),
        (Opcode::SNotB32, _) => change(&|inst| inst.sources[0] = Reg::EXITING_WAVE.into()),
        (_, Format::Smem) => {
            change(&|inst| (inst.sources[1], inst.modifiers.offset) = (Operand::sgpr(5), 16));
            change(&|inst| {
                (inst.sources[1], inst.modifiers.flags) = (Operand::sgpr(5), ModifierFlags::ZERO_OFFSET)
            });
        }
        (_, Format::Mubuf | Format::Mtbuf) => change(&|inst| inst.modifiers.flags = ModifierFlags::ADDR64),
        (_, Format::Mimg) if target.has_feature(Feature::ImageDim) => {
            for dim in Dim::ALL {
                change(&|inst| (inst.modifiers.dim, inst.nsa) = (dim, Nsa::new(&[9]).unwrap_or_default()));
            }
        }
        _ => {}
    }
    changed
}

fn modifier_changes(target: Target, form: &Inst) -> Vec<Modifiers> {
    let format = form.opcode.format();
    let mut changed = Vec::new();
    let mut change = |edit: &dyn Fn(&mut Modifiers)| {
        let mut modifiers = form.modifiers;
        edit(&mut modifiers);
        changed.push(modifiers);
    };
    for bit in [1, 2, 4, 8] {
        change(&|modifiers| modifiers.neg = bit);
        change(&|modifiers| modifiers.abs = bit);
        change(&|modifiers| modifiers.neg_hi = bit);
        change(&|modifiers| modifiers.op_sel = bit);
        change(&|modifiers| modifiers.op_sel_hi ^= bit);
    }
    change(&|modifiers| modifiers.clamp = true);
    change(&|modifiers| modifiers.omod = Omod::Div2);
    for extension in extension_changes(form.modifiers.extension, form.opcode == Opcode::VAddF32) {
        change(&|modifiers| modifiers.extension = extension);
    }
    if form.opcode.is_mfma() || form.opcode.is(OpcodeFlags::TRUTH_TABLE) {
        for imm in [0x1, 0x2, 0x7, 0x50, 0xa6, 0x300, 0x404, 0x700] {
            change(&|modifiers| modifiers.imm = imm);
        }
    }
    if format.is_vop() {
        return changed;
    }
    let wait = Wait::NONE.with(Counter::Load, 9).with(Counter::Lds, 2).pack(target);
    let depctr = Depctr::none(target).drain(Dependency::VaVdst).drain(Dependency::SaSdst).0;
    let every_value = matches!(form.opcode, Opcode::Exp | Opcode::TbufferLoadFormatX | Opcode::SDelayAlu);
    for imm in
        [1, 2, 3, 9, 22, 0x491, 0xf801, wait, depctr].into_iter().chain(0..if every_value { 128 } else { 0 })
    {
        change(&|modifiers| modifiers.imm = imm);
    }
    let range = form.opcode.space().map_or(0..=0x1f, |space| target.offset_range(space));
    for offset in [*range.start() - 1, *range.start(), 0x104, *range.end(), *range.end() + 1] {
        change(&|modifiers| modifiers.offset = offset);
    }
    for flag in ModifierFlags::all() {
        change(&|modifiers| modifiers.flags ^= flag);
    }
    change(&|modifiers| modifiers.flags |= ModifierFlags::TFE | ModifierFlags::LWE);
    change(&|modifiers| modifiers.cache.glc = true);
    change(&|modifiers| modifiers.cache.slc = true);
    change(&|modifiers| modifiers.cache.dlc = true);
    for (hint, scope) in (0..8).zip(Scope::ALL.into_iter().cycle()).chain([(3, Scope::Device)]) {
        change(&|modifiers| modifiers.cache = CachePolicy { hint, scope, ..CachePolicy::default() });
        change(&|modifiers| modifiers.cache.scope = scope);
    }
    change(&|modifiers| (modifiers.attribute, modifiers.channel) = (21, 2));
    change(&|modifiers| modifiers.wait = 5);
    let dims = if target.has_feature(Feature::ImageDim) { &Dim::ALL[..] } else { &[Dim::D1Array] };
    for flags in [ModifierFlags::empty(), ModifierFlags::A16, ModifierFlags::D16] {
        for (&dim, dmask) in dims.iter().zip([0x7, 0x1, 0xf, 0x2, 0x3, 0x8, 0x1, 0x4]) {
            change(&|modifiers| (modifiers.flags, modifiers.dim, modifiers.dmask) = (flags, dim, dmask));
        }
    }
    changed
}

fn extension_changes(extension: Extension, every_control: bool) -> Vec<Extension> {
    match extension {
        Extension::None => Vec::new(),
        Extension::Dpp(dpp) => {
            let controls = (0xe4..if every_control { 0x170 } else { 0xe5 }).filter_map(DppControl::from_bits);
            let masked = Dpp { row_mask: 0xa, bank_mask: 0x3, bound_ctrl: true, ..dpp };
            controls
                .map(Dpp::new)
                .chain([masked, Dpp { fetch_inactive: true, ..dpp }])
                .map(Extension::Dpp)
                .collect()
        }
        Extension::Dpp8(_) => vec![Extension::Dpp8(Dpp8::from_bits(0o76543210, true))],
        Extension::Sdwa(sdwa) => [
            Sdwa { dst: Select::Word1, unused: Unused::Preserve, ..sdwa },
            Sdwa { sources: [Select::Word0, Select::Byte3], ..sdwa },
            Sdwa { sext: 1, ..sdwa },
            Sdwa { sext: 2, ..sdwa },
        ]
        .map(Extension::Sdwa)
        .into(),
    }
}
