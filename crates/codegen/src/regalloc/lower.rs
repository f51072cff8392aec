//! Writes the allocated function as a `Program`: operands become registers, and copies build tuples and pass
//! arguments.

mod helpers;
mod moves;
mod pieces;

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use smallvec::SmallVec;
use wavesmith_elf::Resources;
use wavesmith_ir::Symbol;
use wavesmith_isa::{self as isa, Nsa, Opcode, OpcodeFlags, Operand, Reg};

use super::Allocated;
use super::bank::{Assignment, Bank};
use super::check::{Effect, Location, Trace};
use super::copies::{ParallelCopy, Step};
use super::frame::RegisterLayout;
use super::operands::{self, Operands};
use crate::mir::program::{Builder, Exit, Instruction, LatePseudo};
use crate::mir::{self, Arg, Function, Inst, InstFlags, Lists, Op, Pseudo, SpillArea, Test, Value};
use crate::{Error, Result};

pub(super) fn run(
    func: &Function,
    assignment: &Assignment,
    layout: RegisterLayout,
    lists: &mut Lists<Instruction>,
    trace: Option<&mut Trace>,
) -> Result<Allocated> {
    let mut lowering = Lowering {
        func,
        assignment,
        resources: layout.resources()?,
        layout,
        lists,
        trace,
        out: Builder::default(),
        parallel: ParallelCopy::default(),
        steps: Vec::new(),
        pair_move: [Opcode::VMovB64, Opcode::VPkMovB32].into_iter().find(|&opcode| func.target.has(opcode)),
        zeros: EntitySet::new(),
        cleared: Vec::new(),
    };
    lowering.function()?;
    lowering.resources.sgprs = lowering.resources.sgprs.max(func.min_sgprs);
    lowering.resources.vgprs = lowering.resources.vgprs.max(func.min_vgprs.min(func.max_vgprs));
    lowering.resources.agprs = lowering.resources.agprs.max(func.min_agprs.min(func.spare_agprs()));
    let (clobbers, clobbered_agprs) = (lowering.layout.clobbers(func), lowering.layout.clobbered_agprs(func));
    Ok(Allocated { program: lowering.out.program, resources: lowering.resources, clobbers, clobbered_agprs })
}

struct Lowering<'a> {
    func: &'a Function,
    assignment: &'a Assignment,
    layout: RegisterLayout,
    lists: &'a mut Lists<Instruction>,
    trace: Option<&'a mut Trace>,
    resources: Resources,
    out: Builder,
    parallel: ParallelCopy<Reg>,
    steps: Vec<Step<Reg>>,
    /// What moves two VGPRs at once.
    pair_move: Option<Opcode>,
    /// Where there is one: the VGPRs that are zero. They are made anew instead of being copied, two at a time.
    zeros: EntitySet<Value>,
    /// The registers that get one on this edge.
    cleared: Vec<(Reg, Value)>,
}

impl Lowering<'_> {
    fn function(&mut self) -> Result<()> {
        let func = self.func;
        self.out.program.blocks.reserve(func.blocks.len());
        self.out.program.frame = self.layout.frame();
        if func.frame.callable {
            self.out.push_pseudo(LatePseudo::Enter);
        }
        if func.frame.is_second_half {
            self.out.push(crate::mir::Frame::set_float_mode(func.frame.float_mode));
        }
        // Blocks that are not in the wave graph are left out.
        let mut is_reached = SecondaryMap::with_capacity(func.blocks.len());
        let mut numbers = Vec::with_capacity(func.blocks.len());
        is_reached[Function::ENTRY] = true;
        for (block, data) in &func.blocks {
            if let Some(trace) = &mut self.trace {
                trace.start_block();
            }
            numbers.push(self.out.block());
            if is_reached[block] {
                data.wave.successors.iter().for_each(|&next| is_reached[next] = true);
                self.block(data)?;
                let exit = self.exit(data)?;
                if exit == Exit::Return {
                    self.out.push_pseudo(LatePseudo::Return);
                } else if let (Exit::Epilog, Some(address)) = (exit, self.func.frame.epilog_address) {
                    self.out.push(isa::Inst::new(Opcode::SSetpcB64, &[], &[address.range(2).into()]));
                }
                self.out.end_block(exit);
            }
        }
        for data in self.out.program.blocks.values_mut() {
            data.exit = data.exit.map(|to| numbers[to.index()]);
        }
        Ok(())
    }

    fn exit(&self, data: &mir::BlockData) -> Result<Exit> {
        let opcode = match (&data.wave.successors[..], data.test) {
            ([], _) if self.func.frame.callable => return Ok(Exit::Return),
            ([], _) => return Ok(if self.func.outputs.is_empty() { Exit::End } else { Exit::Epilog }),
            (&[next], _) => return Ok(Exit::Jump(next)),
            (_, Test::Scc) => Opcode::SCbranchScc1,
            (_, Test::NoLanes) => Opcode::SCbranchExecz,
            _ => return Err(Error::internal("a branch of the wave graph has no test")),
        };
        Ok(Exit::Branch { opcode, taken: data.wave.successors[0], otherwise: data.wave.successors[1] })
    }

    fn block(&mut self, data: &mir::BlockData) -> Result<()> {
        let func = self.func;
        // With room for copies, and for what is inserted later.
        let room = self.lists.take(self.out.insts.len() + data.insts.len() * 3 / 2);
        let prologue = std::mem::replace(&mut self.out.insts, room);
        self.out.insts.extend(prologue);
        let (body, tail) = data.insts.split_at(data.tail_start());
        let returned = || data.lane.args.iter().copied().zip(func.outputs.iter().copied());
        let returns = data.lane.successors.is_empty();

        for inst in body {
            self.inst(inst)?;
            if inst.flags.contains(InstFlags::ENDS_WQM) {
                helpers::end_early(&mut self.out);
            }
        }
        if let [next] = data.lane.successors[..] {
            self.pass(&data.lane.args, &func[next].lane.params);
        } else if returns {
            returned().filter(|(_, reg)| reg.is_vgpr()).for_each(|(arg, reg)| self.add_edge_copy(reg, arg));
        }
        self.flush_edge_copies();

        tail.iter().try_for_each(|inst| self.inst(inst))?;
        if let [next] = data.wave.successors[..] {
            self.pass(&data.wave.args, &func[next].wave.params);
        } else if returns {
            returned().filter(|(_, reg)| !reg.is_vgpr()).for_each(|(arg, reg)| self.add_edge_copy(reg, arg));
        }
        self.flush_edge_copies();
        Ok(())
    }

    fn reg(&self, value: Value) -> Reg {
        self.layout.reg(self.assignment[value])
    }

    fn record(&mut self, effect: impl FnOnce(&RegisterLayout) -> Effect) {
        if let Some(trace) = &mut self.trace {
            trace.push(effect(&self.layout));
        }
    }

    fn pass(&mut self, args: &[Arg], params: &[Value]) {
        for (&arg, &param) in args.iter().zip(params) {
            self.add_edge_copy(self.reg(param), arg);
        }
    }

    fn add_edge_copy(&mut self, to: Reg, arg: Arg) {
        if let Some(value) = arg.value() {
            let from = self.reg(value);
            if from != to && self.zeros.contains(value) {
                return self.cleared.push((to, value));
            }
            self.record(|layout| Effect::Read(Location::register(layout, from), value));
            self.parallel.add(to, from);
        }
    }

    fn flush_edge_copies(&mut self) {
        if self.parallel.is_empty() && self.cleared.is_empty() {
            return;
        }
        let mut steps = std::mem::take(&mut self.steps);
        self.parallel.drain_into(&mut steps);
        for step in steps.drain(..) {
            match step {
                Step::Move { to, from } => {
                    self.record(|it| Effect::Copy {
                        to: Location::register(it, to),
                        from: Location::register(it, from),
                    });
                    self.copy(to, from.into());
                }
                Step::Swap(a, b) => {
                    self.record(|it| Effect::Swap(Location::register(it, a), Location::register(it, b)));
                    self.swap(a, b);
                }
            }
        }
        self.steps = steps;
        self.cleared.sort_unstable();
        for (to, value) in std::mem::take(&mut self.cleared) {
            self.record(|layout| Effect::Write(Location::register(layout, to), value));
            self.copy(to, Operand::Const(0));
        }
    }

    fn inst(&mut self, inst: &Inst) -> Result<()> {
        self.out.loc = inst.loc;
        if let Some(assembly) = self.func.assembly(inst) {
            return self.assembly(inst, assembly);
        }
        if let Some(call) = self.func.call(inst) {
            return self.call(inst, call);
        }
        if let Some(opcode) = inst.opcode().filter(|opcode| opcode.walks_bvh()) {
            return self.walk_bvh(opcode, inst);
        }
        let operands = self.operands(inst)?;
        if let Some(trace) = &mut self.trace {
            trace.add_inst(self.func, inst, &operands, &self.layout)?;
        }
        match inst.op {
            Op::Machine(opcode) => self.machine_inst(opcode, inst, operands),
            Op::Pseudo(pseudo) => self.pseudo(pseudo, inst, &operands),
        }
    }

    fn machine_inst(&mut self, opcode: Opcode, inst: &Inst, operands: Operands) -> Result<()> {
        let info = opcode.info();
        let mut lowered = isa::Inst::new(
            opcode,
            &operands.defs[..info.defs.len()],
            &operands.sources[..info.sources.len()],
        )
        .with_modifiers(inst.modifiers);
        // Where nothing is to be kept, a tied source is left out.
        if let Some(tied) = info.tied {
            lowered.sources[usize::from(tied)] = lowered.defs[0];
        }
        if opcode.is(OpcodeFlags::CROSS_LANE) {
            if let Some(pair) = operands.defs[0].regs().filter(|_| opcode.is_row_swap()) {
                let [first, second] = [pair.first, pair.first.offset(1)].map(Operand::from);
                lowered =
                    isa::Inst::new(opcode, &[first, second], &[second, first]).with_modifiers(inst.modifiers);
                self.out.push(lowered);
                return Ok(());
            } else if opcode.has_scales() {
                let number = |index: usize| operands.sources[index].regs()?.first.as_vgpr();
                let (a, b) =
                    number(3).zip(number(4)).ok_or_else(|| Error::internal("a scale is in no VGPR"))?;
                lowered.set_scales([a, b]);
            }
        }
        if !operands.loose.is_empty() {
            lowered.nsa =
                Nsa::new(&operands.loose).ok_or_else(|| Error::internal("too many image addresses"))?;
            lowered = with_consecutive_addresses(&lowered).unwrap_or(lowered);
        }
        match operands.defs[1].regs() {
            Some(temporaries) if inst.flags.contains(InstFlags::WATERFALL) => {
                self.out.push_pseudo(LatePseudo::Waterfall(temporaries, inst.sampler_offset, lowered))
            }
            _ if inst.flags.contains(InstFlags::KEPT_COPY) && lowered.defs[0] == lowered.sources[0] => {}
            _ if self.pair_move.is_some()
                && opcode == Opcode::VMovB32
                && operands::is_move(inst)
                && let (&[Arg::Value(value)], Some(to)) = (self.func.defs(inst), lowered.defs[0].regs()) =>
            {
                if lowered.sources[0] == Operand::Const(0) && self.assignment[value].bank == Bank::Vector {
                    self.zeros.insert(value);
                }
                self.vector_move(to.first, lowered.sources[0]);
            }
            _ => self.out.push(lowered),
        }
        Ok(())
    }

    fn pseudo(&mut self, pseudo: Pseudo, inst: &Inst, operands: &Operands) -> Result<()> {
        let reg = operands.defs[0].regs().or(operands.sources[0].regs()).map(|range| range.first);
        let slot = |area, at| if area == SpillArea::Scalar { self.func.frame.mask_slots + at } else { at };
        self.out.push_pseudo(match (pseudo, reg, self.func.sources(inst).last()) {
            (Pseudo::LoadMask | Pseudo::StoreMask, Some(reg), Some(&Arg::Const(first))) => {
                let transfer =
                    if pseudo == Pseudo::LoadMask { LatePseudo::Reload } else { LatePseudo::Spill };
                for (reg, at) in reg.range(self.func.target.wave_size().mask_dwords()).iter().zip(first..) {
                    self.out.push_pseudo(transfer(reg, SpillArea::Scalar, at));
                }
                return Ok(());
            }
            _ if pseudo.only_schedules() => return Ok(()),
            (Pseudo::Abort, ..) => LatePseudo::Abort(operands.sources[0]),
            (Pseudo::EndUnlessScc, ..) => LatePseudo::EndUnlessScc,
            (Pseudo::DataAddress, Some(reg), Some(&Arg::Global(id))) => {
                LatePseudo::DataAddress(reg, Symbol::Global(id))
            }
            (Pseudo::DataAddress, Some(reg), Some(&Arg::Function(id))) => {
                LatePseudo::DataAddress(reg, Symbol::Function(id))
            }
            (Pseudo::OpenStack, ..) => LatePseudo::Enter,
            (Pseudo::Reload, Some(reg), Some(&Arg::Slot(area, at))) => {
                LatePseudo::Reload(reg, area, slot(area, at))
            }
            (Pseudo::Spill, Some(reg), Some(&Arg::Slot(area, at))) => {
                LatePseudo::Spill(reg, area, slot(area, at))
            }
            _ => return Err(Error::internal(format!("`{pseudo}` reached register allocation"))),
        });
        Ok(())
    }

    /// Finds the registers of `inst`, and writes the copies that its sources need.
    fn operands(&mut self, inst: &Inst) -> Result<Operands> {
        let func = self.func;
        let mut operands = Operands {
            defs: [self.operand(func.def(inst, 0))?, self.operand(func.def(inst, 1))?],
            sources: [Operand::Off; Inst::MAX_SOURCES],
            loose: SmallVec::new(),
        };
        let tied = operands::tied_source(func, inst);
        let in_vcc = inst.flags.contains(InstFlags::VCC_SOURCE).then(|| inst.source_count() - 1);
        for index in 0..inst.source_count() {
            let source = func.source(inst, index);
            if source.len() <= 1 && tied != Some(index) && in_vcc != Some(index) {
                operands.sources[index] = self.operand(source)?;
                continue;
            }
            let (loose, args) = source.split_at(operands::loose_dwords(inst, index, source.len()));
            for arg in loose {
                operands.loose.push(arg.value().and_then(|value| self.reg(value).as_vgpr()).unwrap_or(0));
            }
            let is_tuple = || {
                let value = args.iter().find_map(|arg| arg.value());
                value.is_some_and(|value| self.assignment[value].bank != Bank::Vcc)
            };
            let base = match operands.defs[0].regs() {
                Some(result) if tied == Some(index) && !args.is_empty() => result.first,
                // It keeps half of whatever was there.
                Some(_) if tied == Some(index) && inst.is(OpcodeFlags::MIXED) => {
                    operands.sources[index] = operands.defs[0];
                    continue;
                }
                _ if in_vcc == Some(index) => Reg::VCC_LO,
                _ if args.len() > 1 && is_tuple() => {
                    self.layout.reg(self.assignment.tuples[inst.source_dwords(index).start + loose.len()])
                }
                _ => {
                    operands.sources[index] = self.operand(args)?;
                    continue;
                }
            };
            self.resources.uses_vcc |= base == Reg::VCC_LO;
            operands.sources[index] =
                base.range(operands::named_dwords(func, inst, index, args.len())).into();
            self.build_tuple(base, args)?;
        }
        Ok(operands)
    }

    /// An operand whose dwords are in place.
    #[inline(always)]
    fn operand(&mut self, args: &[Arg]) -> Result<Operand> {
        Ok(match *args {
            [] => Operand::Off,
            [Arg::Value(value), ..] => match self.assignment[value].bank {
                Bank::Null => Operand::Null,
                bank => {
                    self.resources.uses_vcc |= bank == Bank::Vcc;
                    self.reg(value).range(args.len() as u8).into()
                }
            },
            [Arg::Const(bits)] => Operand::Const(bits.into()),
            _ => self.rare_operand(args)?,
        })
    }

    fn rare_operand(&self, args: &[Arg]) -> Result<Operand> {
        let len = args.len() as u8;
        Ok(match args.first() {
            Some(Arg::Const(_)) => Operand::Const(
                mir::constant_bits(args).ok_or_else(|| Error::internal("a tuple holds a constant"))?,
            ),
            Some(Arg::Undef) => Reg::vgpr(0).range(len).into(),
            Some(Arg::Fixed(reg)) => reg.range(len).into(),
            Some(Arg::ScratchDescriptor) => {
                let first = self.out.program.frame.descriptor_sgprs;
                first.ok_or_else(|| Error::internal("scratch has no descriptor"))?.range(4).into()
            }
            _ => Operand::Off,
        })
    }

    /// The registers from `base` on hold none of the sources, other than those that are in place.
    fn build_tuple(&mut self, base: Reg, args: &[Arg]) -> Result<()> {
        for (&arg, to) in args.iter().zip(base.range(args.len() as u8).iter()) {
            let Arg::Value(value) = arg else {
                if arg != Arg::Undef {
                    let from = self.operand(&[arg])?;
                    self.copy(to, from);
                }
                continue;
            };
            let from = self.reg(value);
            if from == to {
                continue;
            }
            self.record(|layout| Effect::Read(Location::register(layout, from), value));
            self.record(|layout| Effect::Write(Location::register(layout, to), value));
            if [from, to].into_iter().all(|reg| self.layout.bank_of(reg) == Bank::WholeWave) {
                self.out.push_pseudo(LatePseudo::WholeWaveCopy(to, from));
            } else {
                self.copy(to, if self.zeros.contains(value) { Operand::Const(0) } else { from.into() });
            }
        }
        Ok(())
    }
}

/// `image` without its list of addresses, if they happen to be consecutive.
fn with_consecutive_addresses(image: &isa::Inst) -> Option<isa::Inst> {
    let addresses = image.image_addresses();
    let range = addresses.clone().next()?.range(addresses.clone().count() as u8);
    let mut plain = isa::Inst { nsa: Nsa::default(), ..*image };
    plain.sources[operands::IMAGE_ADDRESSES] = range.into();
    addresses.eq(range.iter()).then_some(plain)
}
