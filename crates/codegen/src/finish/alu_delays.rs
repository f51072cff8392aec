//! Inserts `s_delay_alu` where a vector instruction would stall on a recent result, so that the hardware can
//! issue from another wave meanwhile. It affects only speed, so what precedes a block is taken to be the block
//! before it in the layout.

use super::footprint::issues;
use crate::mir::program::{Instruction, Program};
use wavesmith_isa::{
    Delay, DelayAlu, Depctr, Dependency, Feature, Format, Inst, Opcode, OpcodeFlags, Reg, Target,
};

/// In cycles, each of which issues one instruction.
const VALU_LATENCY: u32 = 5;
const TRANSCENDENTAL_LATENCY: u32 = 10;
const SALU_LATENCY: u32 = 2;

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
}

struct Pipeline {
    writes: [Write; Reg::COUNT],
    issued: [u32; 3],
    cycle: u32,
    /// The cycles that a vector instruction takes to issue.
    passes: u32,
}

impl Pipeline {
    /// The delay for the source of `issue` that arrives last. Time moves on to then.
    fn stall(&mut self, issue: &[Instruction]) -> Delay {
        let sources = issue.iter().flat_map(|half| half.inst.source_regs());
        let last = sources.map(|range| self.writes[range.indices().end - 1]).max_by_key(|write| write.ready);
        let Some(write) = last.filter(|write| write.ready > self.cycle) else { return Delay::None };
        let delay = match (write.unit, self.issued[write.unit as usize] - write.number) {
            (Unit::Valu, distance @ 1..=4) => Delay::Valu(distance as u8),
            (Unit::Transcendental, distance @ 1..=3) => Delay::Transcendental(distance as u8),
            (Unit::Salu, _) => Delay::SaluCycles((write.ready - self.cycle) as u8),
            _ => Delay::None,
        };
        self.cycle = write.ready;
        delay
    }

    fn issue(&mut self, issue: &[Instruction]) {
        let opcode = issue[0].inst.opcode;
        let (unit, latency, cycles) = match opcode.format() {
            _ if opcode.is(OpcodeFlags::TRANSCENDENTAL) => {
                (Unit::Transcendental, TRANSCENDENTAL_LATENCY, self.passes)
            }
            // It takes longer to issue than any result takes to arrive.
            _ if opcode.matrix().is_some() => return self.cycle += TRANSCENDENTAL_LATENCY,
            format if format.is_valu() => (Unit::Valu, VALU_LATENCY, self.passes),
            // It has waited for the carry, and so for the rest of that result.
            _ if opcode == Opcode::SWaitcntDepctr
                && Depctr(issue[0].inst.modifiers.imm).drains(Dependency::VaVcc) =>
            {
                return self.cycle =
                    self.writes[Reg::VCC_LO.range(1).indices().start].ready.max(self.cycle + 1);
            }
            Format::Sopp | Format::Smem => return self.cycle += 1,
            format if format.is_salu() => (Unit::Salu, SALU_LATENCY, 1),
            // Vector memory and exports wait for the whole pipeline.
            _ => return self.cycle += TRANSCENDENTAL_LATENCY,
        };
        let write = Write { unit, number: self.issued[unit as usize], ready: self.cycle + latency };
        for range in issue.iter().flat_map(|half| half.inst.def_regs()) {
            self.writes[range.indices()].fill(write);
        }
        self.issued[unit as usize] += 1;
        self.cycle += cycles;
    }
}

pub fn run(spare: &mut Vec<Instruction>, program: &mut Program, target: Target) {
    if !target.has_feature(Feature::DelayAlu) {
        return;
    }
    let mut pipeline = Pipeline {
        writes: [Write::default(); Reg::COUNT],
        issued: [0; 3],
        cycle: 0,
        passes: target.by_wave_size(1, 2),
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
