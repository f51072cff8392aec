//! Inserts `s_delay_alu` where a vector instruction would stall on a recent result, so that the hardware can
//! issue from another wave meanwhile. It affects only speed, so what precedes a block is taken to be the block
//! before it in the layout.

use super::footprint::issues;
use crate::mir::program::{Instruction, Program};
use wavesmith_isa::{
    Delay, DelayAlu, Depctr, Dependency, Feature, Format, Inst, Opcode, OpcodeFlags, Reg, RegRange, Target,
    Timing,
};

/// What counts the vector unit's writes of VGPRs, of SGPRs and of VCC.
const COUNTERS: [Dependency; 3] = [Dependency::VaVdst, Dependency::VaSdst, Dependency::VaVcc];

#[derive(Clone, Copy, Default)]
enum Unit {
    #[default]
    Valu,
    Transcendental,
    Salu,
}

/// The last ALU write of a register.
#[derive(Clone, Copy, Default)]
struct Write {
    unit: Unit,
    /// How many instructions its unit had been given before it.
    number: u32,
    ready: u32,
    /// Whether a vector compare made it.
    is_mask: bool,
}

struct Pipeline {
    writes: [Write; Reg::BEFORE_AGPRS],
    issued: [u32; 3],
    /// When each of `COUNTERS` reaches zero.
    drained: [u32; 3],
    cycle: u32,
    /// When the latest scalar instruction had been issued, from which its delays count.
    salu_issued: u32,
    /// When the transcendental unit can take more.
    transcendental_free: u32,
    target: Target,
}

fn is_forwarded(inst: &Inst, source: RegRange, writes: &[Write]) -> bool {
    matches!(inst.opcode, Opcode::VCndmaskB32 | Opcode::VCndmaskB16)
        && inst.sources[2] == source.into()
        && writes[source.first.index()].is_mask
}

impl Pipeline {
    /// The delay for the source of `issue` that arrives last. Time moves on to then.
    fn stall(&mut self, issue: &[Instruction]) -> Delay {
        // The mask of a select is forwarded from the compare.
        let sources = issue.iter().flat_map(|half| {
            half.inst
                .source_regs()
                .filter(|range| range.is_vgpr() || !is_forwarded(&half.inst, *range, &self.writes))
        });
        let last = sources.map(|range| self.writes[range.indices().end - 1]).max_by_key(|write| write.ready);
        let Some(write) = last.filter(|write| write.ready > self.cycle) else { return Delay::None };
        let delay = match (write.unit, self.issued[write.unit as usize] - write.number) {
            (Unit::Valu, distance @ 1..=4) => Delay::Valu(distance as u8),
            (Unit::Transcendental, distance @ 1..=3) => Delay::Transcendental(distance as u8),
            (Unit::Valu, _) => Delay::Valu(4),
            (Unit::Salu, _) => Delay::SaluCycles((write.ready - self.salu_issued).min(3) as u8),
            _ => Delay::None,
        };
        self.cycle = write.ready;
        delay
    }

    fn issue(&mut self, issue: &[Instruction]) {
        let opcode = issue[0].inst.opcode;
        let (timing, drain) = (self.target.timing(opcode), u32::from(Timing::TRANSCENDENTAL_LATENCY));
        let unit = match opcode.format() {
            _ if opcode.is(OpcodeFlags::TRANSCENDENTAL) => {
                self.cycle = self.cycle.max(self.transcendental_free);
                self.transcendental_free = self.cycle + u32::from(timing.transcendental);
                Unit::Transcendental
            }
            // It takes longer to issue than any result takes to arrive.
            _ if opcode.matrix().is_some() => return self.cycle += drain,
            format if format.is_valu() => Unit::Valu,
            _ if opcode == Opcode::SWaitcntDepctr => {
                let depctr = Depctr(issue[0].inst.modifiers.imm);
                let drained = COUNTERS.into_iter().zip(self.drained).filter(|it| depctr.drains(it.0));
                return self.cycle = drained.fold(self.cycle + 1, |cycle, it| cycle.max(it.1));
            }
            Format::Sopp | Format::Smem => return self.cycle += u32::from(timing.issue),
            format if format.is_salu() => {
                // It waits for its sources by itself.
                let sources = issue[0].inst.source_regs().map(|range| self.writes[range.first.index()]);
                self.cycle = sources.fold(self.cycle, |cycle, write| cycle.max(write.ready));
                self.salu_issued = self.cycle + 1;
                Unit::Salu
            }
            // Vector memory and exports wait for the whole pipeline.
            _ => return self.cycle += drain,
        };
        let is_mask = opcode.format() == Format::Vopc;
        let write = Write {
            unit,
            number: self.issued[unit as usize],
            ready: self.cycle + u32::from(timing.latency),
            is_mask,
        };
        for range in issue.iter().flat_map(|half| half.inst.def_regs()) {
            self.writes[range.indices()].fill(write);
            if !matches!(unit, Unit::Salu) {
                let counter = if range.is_vgpr() { 0 } else { 1 + usize::from(range.first == Reg::VCC_LO) };
                self.drained[counter] = self.drained[counter].max(write.ready);
            }
        }
        self.issued[unit as usize] += 1;
        self.cycle += u32::from(timing.issue);
    }
}

pub fn run(spare: &mut Vec<Instruction>, program: &mut Program, target: Target) {
    if !target.has_feature(Feature::DelayAlu) {
        return;
    }
    let mut pipeline = Pipeline {
        writes: [Write::default(); Reg::BEFORE_AGPRS],
        issued: [0; 3],
        drained: [0; 3],
        cycle: 0,
        salu_issued: 0,
        transcendental_free: 0,
        target,
    };
    for block in program.blocks.values_mut() {
        // An `s_delay_alu` with room for a second delay: its place, and what it holds so far.
        let mut open: Option<(usize, DelayAlu)> = None;
        spare.clear();
        for (_, issue) in issues(&block.insts) {
            let delay =
                if issue[0].inst.opcode.format().is_valu() { pipeline.stall(issue) } else { Delay::None };
            if delay != Delay::None {
                if let Some((place, both)) = open.take().filter(|(_, both)| both.skip <= DelayAlu::MAX_SKIP) {
                    spare[place].inst.modifiers.imm = DelayAlu { second: delay, ..both }.bits();
                } else {
                    let first = DelayAlu { first: delay, ..DelayAlu::default() };
                    open = Some((spare.len(), first));
                    spare.push(Instruction::new(
                        Inst::with_imm(Opcode::SDelayAlu, first.bits()),
                        issue[0].loc,
                    ));
                }
            }
            if let Some((_, both)) = &mut open {
                both.skip = both.skip.saturating_add(1);
            }
            pipeline.issue(issue);
            spare.extend_from_slice(issue);
        }
        std::mem::swap(&mut block.insts, spare);
    }
}
