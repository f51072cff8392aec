//! Works out, from an instruction's operands, what the checkers need to know about it.

use wavesmith_isa::{
    Access, Counter, Decoded, Depctr, Dependency, Extension, Feature, Format, Half, Hwreg, ImageOp, Inst,
    MatrixFamily, ModifierFlags, Opcode, OpcodeFlags, Operand, Reg, RegRange, Select, Space, Target,
    ValueType, Wait, message,
};

use super::errata;
use crate::check::effects::{AluWaits, Class, Effects, Product, Registers, Role, VectorSet, scalar_set};
use crate::check::queue::{EXPORT_QUEUES, Queue, Waits};
use crate::registers::{FIRST_WIDE_REGISTER, scalar_number, vector_number};

pub(super) fn of(target: Target, decoded: &Decoded) -> Effects {
    let inst = &decoded.inst;
    let (opcode, imm) = (inst.opcode, inst.modifiers.imm);
    let mut effects = Effects {
        class: unit(inst) | particulars(inst),
        alu_waits: alu_waits(inst),
        counter_waits: counter_waits(target, inst),
        return_order: return_order(target, inst),
        loaded_half: loaded_half(inst),
        loads_to_lds: inst.modifiers.has(ModifierFlags::LDS),
        hardware_register: Hwreg::from_bits(imm).id,
        extra_states: if opcode == Opcode::SNop { imm as u8 & 0xf } else { 0 },
        clause_length: if opcode == Opcode::SClause { (imm as u8 & 0x3f) + 1 } else { 0 },
        role: role(target, inst),
        shifts_result: shifts_result(inst),
        late_store_data: late_store_data(target, inst),
        reads_scalar_buffer: opcode.memory().is_some_and(|memory| memory.space == Space::ScalarBuffer),
        reads_one_lane: matches!(opcode, Opcode::VReadlaneB32 | Opcode::VReadfirstlaneB32),
        priority: (opcode == Opcode::SSetprio).then_some(imm as u8 & 3),
        erratum: errata::of(target, decoded).map(Box::new),
        ..Effects::default()
    };
    if matches!(opcode, Opcode::VReadlaneB32 | Opcode::VWritelaneB32) {
        effects.lane_select = operand_set(inst.sources[1]).scalar;
    }
    if let Some(matrix) = opcode.matrix() {
        effects.class |= Class::MATRIX;
        let inputs = inst.sources[..2 + usize::from(matrix.sparse)].iter();
        effects.factors = inputs.fold(VectorSet::default(), |set, &input| set | operand_set(input).vector);
        for scale in inst.scales().into_iter().filter(|_| matrix.family == MatrixFamily::ScaledMfma) {
            effects.factors = effects.factors | operand_set(scale).vector;
        }
    } else if opcode.is(OpcodeFlags::DOT) {
        effects.factors = operand_set(inst.sources[0]).vector | operand_set(inst.sources[1]).vector;
    }
    for half in std::iter::once(inst).chain(&decoded.dual) {
        add_registers(&mut effects, target, half);
    }
    effects
}

fn role(target: Target, inst: &Inst) -> Role {
    use Opcode::*;
    match inst.opcode {
        VAccvgprWriteB32 => Role::ToAgpr,
        VAccvgprReadB32 => Role::FromAgpr,
        VReadlaneB32 | VReadfirstlaneB32 => Role::ReadLane,
        VFmaF64 | VFmacF64 => Role::FusedDouble,
        opcode if opcode.is_row_swap() => Role::SwapLanes,
        opcode if opcode.is(OpcodeFlags::DOT) => Role::Dot(opcode),
        opcode if let Some(matrix) = opcode.matrix().filter(|it| it.family != MatrixFamily::Wmma) => {
            let matrix = matrix.chosen(inst.modifiers.controls());
            let accumulator = operand_set(inst.sources[2 + usize::from(matrix.sparse)]).vector;
            let passes = target.matrix_passes(matrix);
            Role::Product(Box::new(Product { target, factors: matrix.a, passes, accumulator }))
        }
        _ => Role::None,
    }
}

fn shifts_result(inst: &Inst) -> bool {
    let (opcode, op_sel) = (inst.opcode, inst.modifiers.op_sel);
    match (inst.modifiers.extension, opcode.conversion()) {
        (Extension::Sdwa(sdwa), _) => sdwa.dst != Select::Dword,
        (_, Some(it)) if it.result_bits() == 8 => op_sel >> 2 != 0 || it.stochastic && it.count == 2,
        _ if opcode.is(OpcodeFlags::WRITES_BYTE) => op_sel >> 2 != 0,
        // LLVM misses this one if its first source is a single.
        _ if opcode == Opcode::VFmaMixhiF16 => inst.modifiers.op_sel_hi & 1 != 0,
        _ => opcode.format() != Format::Vop3p && opcode.format().is_valu() && op_sel >> 3 != 0,
    }
}

fn register_set(range: RegRange) -> Registers {
    let mut set = Registers::default();
    if let Some(first) = vector_number(range.first) {
        set.vector = VectorSet::range(first, range.len.into());
    } else if let Some(first) = scalar_number(range.first) {
        set.scalar = scalar_set(first, range.len.into());
    }
    set
}

fn operand_set(operand: Operand) -> Registers {
    operand.regs().map(register_set).unwrap_or_default()
}

fn add_registers(effects: &mut Effects, target: Target, inst: &Inst) {
    let (opcode, info) = (inst.opcode, inst.opcode.info());
    let is_valu = info.format.is_valu();
    // The syntax names a pair, but a narrow streamout register fills only the first.
    let is_narrow = matches!(opcode, Opcode::DsAddGsRegRtn | Opcode::DsSubGsRegRtn)
        && (inst.modifiers.offset as usize) < 4 * FIRST_WIDE_REGISTER;
    for range in inst.written_regs() {
        effects.writes |= register_set(if is_narrow { range.first.range(1) } else { range });
    }
    for (index, (&source, operand)) in (0..).zip(inst.sources.iter().zip(info.sources)) {
        // A load into half a register only keeps the other half.
        if !(info.tied == Some(index) && opcode.is(OpcodeFlags::LOADS)) {
            effects.reads |= operand_set(source);
        }
        if operand.ty == ValueType::LaneMask {
            effects.lane_mask |= operand_set(source).scalar;
        }
    }
    inst.nsa.vgprs().iter().for_each(|&number| effects.reads |= operand_set(Operand::vgpr(number)));
    if opcode.is(OpcodeFlags::READS_VCC) {
        effects.reads |= operand_set(target.vcc());
        effects.lane_mask |= if is_valu { operand_set(target.vcc()).scalar } else { 0 };
    }
    if opcode.is(OpcodeFlags::READS_EXEC) && info.format.is_salu() {
        effects.reads |= operand_set(target.exec());
    }
    if opcode.is(OpcodeFlags::WRITES_EXEC) {
        effects.writes |= operand_set(target.exec());
    }
    if target.reads_m0(opcode, inst.modifiers.flags) {
        effects.reads |= operand_set(Operand::M0);
    }
    if opcode.is(OpcodeFlags::WRITES_M0) {
        effects.writes |= operand_set(Operand::M0);
    }
}

fn unit(inst: &Inst) -> Class {
    match inst.opcode.format() {
        Format::Sopp => Class::CONTROL,
        // The waits that name a register.
        Format::Sopk if inst.opcode.name().starts_with("s_waitcnt") => Class::CONTROL,
        Format::Sop1 | Format::Sop2 | Format::Sopk | Format::Sopc => Class::SALU,
        Format::Smem => Class::SMEM,
        Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vop3 | Format::Vop3p | Format::Vinterp => {
            Class::VALU
        }
        Format::Vintrp | Format::Vop3interp => Class::VALU | Class::EARLY_M0,
        Format::Ldsdir => Class::PARAMETER_LOAD,
        Format::Ds => Class::LDS,
        Format::Mubuf | Format::Mtbuf => Class::BUFFER,
        Format::Flat => Class::FLAT,
        Format::Global | Format::Scratch => Class::SEGMENT,
        Format::Mimg => Class::IMAGE,
        Format::Exp => Class::EXPORT,
    }
}

fn particulars(inst: &Inst) -> Class {
    use Opcode::*;
    const VSKIP_BIT: u8 = 28;
    const RETURN_ADDRESS: Reg = Reg::sgpr(30);
    let opcode = inst.opcode;
    let mut class = match opcode {
        SSwappcB64 | SCallB64 => Class::CALL,
        SSetpcB64 if inst.sources[0] == RETURN_ADDRESS.range(2).into() => Class::CALL,
        VPermlane16B32 | VPermlanex16B32 | VPermlane64B32 | VPermlane16VarB32 | VPermlanex16VarB32 => {
            Class::PERMLANE
        }
        VDivFmasF32 | VDivFmasF64 => Class::DIV_FMAS,
        VNop => Class::VECTOR_NOP,
        SSetregB32 | SSetregImm32B32 => Class::SET_REGISTER,
        SGetregB32 => Class::GET_REGISTER,
        VWritelaneB32 => Class::WRITE_LANE,
        SBarrier => Class::BARRIER,
        SSendmsg if inst.modifiers.imm == message::GS_ALLOC_REQ => Class::MESSAGE | Class::ALLOCATION,
        SSendmsg | SSendmsghalt | STtracedata | DsGwsInit | DsGwsBarrier => Class::MESSAGE,
        SMovrelsB32 | SMovrelsB64 | SMovreldB32 | SMovreldB64 => Class::EARLY_M0,
        SDenormMode => Class::DENORM_MODE,
        _ => Class::empty(),
    };
    let access = opcode.memory().map(|memory| memory.access);
    let is_float_atomic = matches!(access, Some(Access::Atomic(_, ty)) if ty.is_float())
        || opcode.image().is_some_and(|image| matches!(image.op, ImageOp::Atomic(_, ty) if ty.is_float()));
    class.set(Class::FLOAT_ATOMIC, is_float_atomic && opcode.format().is_vmem());
    class.set(Class::IMPLIES_EXEC, opcode.is(OpcodeFlags::WRITES_EXEC));
    let field = Hwreg::from_bits(inst.modifiers.imm);
    let holds_vskip =
        field.id == Hwreg::MODE && field.offset <= VSKIP_BIT && VSKIP_BIT < field.offset + field.size;
    class.set(Class::SET_VSKIP, class.contains(Class::SET_REGISTER) && holds_vskip);
    if inst.modifiers.has(ModifierFlags::LDS) {
        class |= Class::EARLY_M0;
    }
    class.set(Class::BRANCH, opcode.is(OpcodeFlags::BRANCH));
    class.set(Class::TRANSCENDENTAL, opcode.is(OpcodeFlags::TRANSCENDENTAL));
    class.set(Class::DPP, matches!(inst.modifiers.extension, Extension::Dpp(_)));
    class.set(Class::ADDRESS_LIST, !inst.nsa.vgprs().is_empty());
    class.set(Class::LONG_ADDRESS_LIST, inst.nsa.vgprs().len() > 4);
    class
}

fn alu_waits(inst: &Inst) -> AluWaits {
    let modifiers = &inst.modifiers;
    match inst.opcode {
        Opcode::SWaitcntDepctr => {
            let counts = Depctr(modifiers.imm);
            AluWaits {
                va_vdst: counts.get(Dependency::VaVdst) as u8,
                va_sdst: counts.drains(Dependency::VaSdst),
                va_vcc: counts.drains(Dependency::VaVcc),
                vm_vsrc: counts.drains(Dependency::VmVsrc),
                sa_sdst: counts.drains(Dependency::SaSdst),
            }
        }
        Opcode::LdsParamLoad => AluWaits {
            va_vdst: modifiers.wait,
            vm_vsrc: modifiers.has(ModifierFlags::WAIT_VMEM_SOURCES),
            ..AluWaits::default()
        },
        _ => AluWaits::default(),
    }
}

fn counter_waits(target: Target, inst: &Inst) -> Option<Waits> {
    if inst.opcode.format() == Format::Vinterp {
        return Some(Waits::NONE.with(&EXPORT_QUEUES, inst.modifiers.wait.into()));
    }
    let wait = inst.opcode.format().is_salu().then(|| Wait::from_inst(target, inst))??;
    let split = target.has_feature(Feature::SplitCounters);
    let queues = |counter| -> &[Queue] {
        match counter {
            Counter::Load => &[Queue::Load],
            Counter::Store => &[Queue::Store],
            Counter::Sample => &[Queue::Sample],
            Counter::Ray => &[Queue::Ray],
            Counter::Lds if split => &[Queue::Lds],
            Counter::Lds => &[Queue::Lds, Queue::Scalar],
            Counter::Scalar => &[Queue::Scalar],
            Counter::Export => &EXPORT_QUEUES,
        }
    };
    let counts = Counter::ALL.into_iter().filter_map(|counter| Some((counter, wait.get(counter)?)));
    Some(counts.fold(Waits::NONE, |waits, (counter, count)| waits.with(queues(counter), count.into())))
}

fn loaded_half(inst: &Inst) -> Option<Half> {
    match inst.opcode.memory()?.access {
        Access::Load { half, .. } | Access::LoadFormat { components: 1, half } => {
            half.filter(|_| unit(inst).intersects(Class::BUFFER | Class::SEGMENT))
        }
        _ => None,
    }
}

fn return_order(target: Target, inst: &Inst) -> Option<Queue> {
    match inst.opcode.format() {
        Format::Ds => Some(Queue::Lds),
        Format::Ldsdir => Some(Queue::ParameterLoad),
        _ if !target.has_feature(Feature::OrderedLoads) => None,
        // Without global instructions, flat ones reach global memory.
        Format::Flat if target.has(Opcode::GlobalLoadB32) => None,
        _ if matches!(inst.opcode, Opcode::ImageSample | Opcode::ImageSampleL | Opcode::ImageSampleLz)
            && target.has_feature(Feature::PointSampleHazard) =>
        {
            None
        }
        _ if inst.opcode.image().is_some_and(|image| image.has_sampler()) => Some(Queue::Sample),
        _ if inst.opcode.walks_bvh() => Some(Queue::Ray),
        format => format.is_vmem().then_some(Queue::Load),
    }
}

fn late_store_data(target: Target, inst: &Inst) -> VectorSet {
    if target.has_feature(Feature::StoreDataHazard) {
        return match inst.opcode.format() {
            Format::Mubuf | Format::Mtbuf => operand_set(inst.sources[3]).vector,
            Format::Mimg => operand_set(inst.sources[2]).vector,
            _ => VectorSet::default(),
        };
    }
    let data = match inst.opcode.format() {
        Format::Mubuf | Format::Mtbuf if inst.sources[2].regs().is_none() => inst.sources[3],
        format if format.is_flat_like() => inst.sources[2],
        _ => Operand::Off,
    };
    data.regs().filter(|range| range.len > 2).map(|range| register_set(range).vector).unwrap_or_default()
}
