//! CDNA's matrix instructions, dot products and moves of AGPRs, whose results the hardware does not wait for. The
//! remedy for each is `s_nop`. `docs/errata.md` has the figures as tables.
//!
//! An instruction leaves *dangers*: registers that later ones must keep away from for some wait states, which depend on
//! how they use them. LLVM neither clears these before a jump nor assumes them after one, so we only do the first.

use smallvec::SmallVec;
use wavesmith_isa::{Element, Extension, Feature, Inst, Matrix, Opcode, OpcodeFlags, Reg, RegRange, Target};

use super::cdna::countdown;
use super::gcn::History;
use super::{Issue, Remedy, Rule};
use crate::finish::footprint::{EXEC, Vgprs};

/// Which part of the SIMD multiplies.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Narrow,
    /// From CDNA 3 on, singles have their own timing.
    Single,
    Double,
}

#[derive(Clone, Copy, PartialEq)]
struct Product {
    unit: Unit,
    passes: u8,
}

impl Product {
    fn of(target: Target, inst: &Inst, matrix: Matrix) -> Product {
        let passes = target.matrix_passes(matrix.chosen(inst.modifiers.controls()));
        match matrix.a {
            // A generic target must wait for the slowest of its members.
            Element::F64 if matrix.side == 16 && target.has_feature(Feature::LateMfmaHazard) => {
                Product { unit: Unit::Double, passes: 16 }
            }
            Element::F64 => Product { unit: Unit::Double, passes },
            Element::F32 if target.has_feature(Feature::FastMfma) => Product { unit: Unit::Single, passes },
            _ => Product { unit: Unit::Narrow, passes },
        }
    }

    /// The wait states until its result may be used so. `is_whole` if the two operands are the same registers.
    fn result_waits(self, target: Target, usage: Usage, is_whole: bool) -> u8 {
        use Unit::*;
        let Product { unit, passes } = self;
        if target.has_feature(Feature::AccvgprHazard) {
            return match usage {
                Usage::Accumulator(_) if is_whole => 0,
                Usage::Accumulator(_) => 2,
                Usage::Factor => 4,
                Usage::Read | Usage::Stored => passes + 2,
                Usage::Written => passes - 1,
            };
        }
        let (is_fast, is_late) =
            (target.has_feature(Feature::FastMfma), target.has_feature(Feature::LateMfmaHazard));
        let late = u8::from(is_late && passes > 2);
        match (usage, unit) {
            (Usage::Accumulator(Narrow), Single | Double) if !is_whole => 0,
            (Usage::Accumulator(next), Double) if is_whole => 4 * u8::from(passes == 4 && next == Double),
            (Usage::Accumulator(_), _) if is_whole => 2 * u8::from(is_fast && passes == 2),
            (Usage::Accumulator(_), Double) => passes + u8::from(passes > 4),
            (Usage::Accumulator(_), Single) => passes,
            (Usage::Accumulator(next), Narrow) if !is_fast => passes + u8::from(next == Double),
            (Usage::Accumulator(Narrow), Narrow) => passes + 1 + u8::from(is_late),
            (Usage::Accumulator(_), Narrow) => passes + 1 + late,
            (Usage::Stored, Double) => [9, 18][usize::from(passes > 4)],
            (_, Double) => passes + 2 + u8::from(passes > 4),
            (_, Single) => passes + 2,
            (_, Narrow) => passes + 3 + late,
        }
    }

    /// The wait states until its accumulator may be overwritten, other than by a matrix instruction.
    fn accumulator_waits(self, target: Target) -> u8 {
        match self.unit {
            Unit::Narrow if target.has_feature(Feature::AccvgprHazard) => self.passes.saturating_sub(3),
            Unit::Narrow => self.passes - 1,
            Unit::Single | Unit::Double => 0,
        }
    }
}

/// What an instruction does with some vector registers.
#[derive(Clone, Copy, PartialEq)]
enum Usage {
    /// Of a matrix instruction. An index and a scale count as factors.
    Factor,
    Accumulator(Unit),
    Read,
    /// An address or the data of an access to memory.
    Stored,
    /// By anything but a matrix instruction.
    Written,
}

/// Calls `visit` for each operand in vector registers.
fn for_each_usage(next: &Issue, mut visit: impl FnMut(RegRange, Usage, usize)) {
    let (inst, matrix) = (next.inst, next.inst.opcode.matrix());
    for (index, source) in inst.sources.iter().enumerate() {
        let Some(range) = source.regs().filter(|range| range.is_vgpr()) else { continue };
        let usage = match matrix {
            Some(matrix) if index == accumulator_source(matrix) => {
                Usage::Accumulator(Product::of(next.target, inst, matrix).unit)
            }
            Some(_) => Usage::Factor,
            None if next.is_valu => Usage::Read,
            None => Usage::Stored,
        };
        visit(range, usage, index);
    }
    let loose = if matrix.is_some() { Usage::Factor } else { Usage::Stored };
    inst.nsa.vgprs().iter().for_each(|&number| visit(Reg::vgpr(number).range(1), loose, 0));
    let results = inst.def_regs().filter(|range| range.is_vgpr() && matrix.is_none());
    results.for_each(|range| visit(range, Usage::Written, 0));
}

fn accumulator_source(matrix: Matrix) -> usize {
    2 + usize::from(matrix.sparse)
}

#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Result(Product),
    /// The product is still reading it.
    Accumulator(Product),
    /// The result of a dot product, and the opcode to whose addend it is forwarded, if there is one.
    Dot(Option<Opcode>),
    /// The results of the two moves, on CDNA 1.
    ToAgpr,
    FromAgpr,
}

/// The opcode of a dot product that can be part of a chain.
fn forwarding(inst: &Inst) -> Option<Opcode> {
    (inst.modifiers.extension == Extension::None).then_some(inst.opcode)
}

impl Cause {
    /// The most wait states that anything needs after it.
    fn longest(self, target: Target) -> u8 {
        match self {
            Cause::Result(product) => {
                let waits = |usage| product.result_waits(target, usage, false);
                waits(Usage::Read).max(waits(Usage::Stored))
            }
            Cause::Accumulator(product) => product.accumulator_waits(target),
            Cause::Dot(_) | Cause::ToAgpr => 3,
            Cause::FromAgpr => 2,
        }
    }

    /// The wait states before `next` uses its registers so, as source `index` if it reads them.
    fn waits(self, next: &Issue, usage: Usage, index: usize, is_whole: bool) -> u8 {
        match (self, usage) {
            (Cause::Result(product), _) => product.result_waits(next.target, usage, is_whole),
            (Cause::Accumulator(product), Usage::Written) => product.accumulator_waits(next.target),
            (Cause::Dot(chained @ Some(_)), _)
                if chained == forwarding(next.inst) && (usage == Usage::Written || index == 2) =>
            {
                0
            }
            (Cause::ToAgpr, Usage::Accumulator(_)) => 1,
            (Cause::Dot(_) | Cause::ToAgpr, _) => 3,
            (Cause::FromAgpr, Usage::Stored) => 2,
            (Cause::Accumulator(_) | Cause::FromAgpr, _) => 0,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Danger {
    cause: Cause,
    registers: RegRange,
    /// The wait states since it arose, and those after which it is over.
    age: u8,
    life: u8,
}

/// All of `mfma-hazard`, `accvgpr-hazard`, `dot-hazard` and `dgemm-memory-hazard`.
#[derive(Clone, Default, PartialEq)]
pub struct Products {
    dangers: SmallVec<[Danger; 8]>,
    /// What VALU instructions other than matrix ones wrote.
    valu_writes: History<Vgprs, 2>,
    /// The wait states until a matrix instruction may follow a VALU write of EXEC, and until `v_fma_f64` may follow a
    /// product of doubles.
    exec_settles: u8,
    doubles_settle: u8,
    /// The last instruction keeps an access to memory from waiting for the one before it.
    hides_write: bool,
}

fn moves_agpr(target: Target, opcode: Opcode) -> bool {
    matches!(opcode, Opcode::VAccvgprReadB32 | Opcode::VAccvgprWriteB32)
        && target.has_feature(Feature::AccvgprHazard)
}

impl Products {
    fn add(&mut self, new: Danger) {
        match self.dangers.iter_mut().find(|it| (it.cause, it.registers) == (new.cause, new.registers)) {
            Some(known) => known.age = known.age.min(new.age),
            None => self.dangers.push(new),
        }
    }
}

impl Rule for Products {
    const ERRATUM: Option<Feature> = Some(Feature::MfmaHazard);

    /// These are also all that leave a danger.
    #[inline]
    fn guards(target: Target, inst: &Inst) -> bool {
        let opcode = inst.opcode;
        opcode.matrix().is_some()
            || moves_agpr(target, opcode)
            || opcode.is(OpcodeFlags::DOT) && target.has_feature(Feature::DotHazard)
    }

    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        let (opcode, reads) = (next.inst.opcode, &next.footprint.reads.vgprs);
        if !next.is_valu && !next.is_vector_access() {
            return;
        }
        if opcode.matrix().is_some() || opcode == Opcode::VAccvgprWriteB32 && moves_agpr(next.target, opcode)
        {
            remedy.wait_states(self.exec_settles);
            // The sets cannot tell the two files apart, and CDNA 1 has other figures for AGPRs.
            let used = match next.target.has_feature(Feature::AccvgprHazard) {
                true => next
                    .inst
                    .sources
                    .iter()
                    .filter(|it| it.regs().is_some_and(|it| !it.first.is_agpr()))
                    .fold(Vgprs::NONE, |set, &source| set | Vgprs::of(source)),
                false => *reads,
            };
            remedy.wait_states(self.valu_writes.missing(2, |written| written.meets(&used)));
        } else if matches!(opcode, Opcode::VFmaF64 | Opcode::VFmacF64) {
            remedy.wait_states(self.doubles_settle);
        } else if self.hides_write && !next.is_valu {
            remedy.wait_states(self.valu_writes.missing(2, |written| written.meets(reads)));
        }
        if self.dangers.is_empty() {
            return;
        }
        for_each_usage(next, |range, usage, index| {
            for danger in self.dangers.iter().filter(|danger| danger.registers.overlaps(range)) {
                let waits = danger.cause.waits(next, usage, index, danger.registers == range);
                remedy.wait_states(waits.saturating_sub(danger.age));
            }
        });
    }

    fn settle(&self, _target: Target, remedy: &mut Remedy) {
        // The jump is a wait state itself.
        let longest = self.dangers.iter().map(|danger| danger.life - danger.age).max();
        remedy.wait_states(longest.unwrap_or(0).saturating_sub(1));
    }

    fn after_unknown_code() -> Self {
        Self { valu_writes: History::before_jump(Vgprs::ALL), ..Self::default() }
    }

    fn record(&mut self, issued: &Issue) {
        let (target, inst, passed) = (issued.target, issued.inst, issued.wait_states());
        self.dangers.retain(|danger| {
            danger.age += passed;
            danger.age < danger.life
        });
        let product = inst.opcode.matrix().map(|matrix| (matrix, Product::of(target, inst, matrix)));
        let mut arise = |cause: Cause, registers: Option<RegRange>| {
            if let (Some(registers), life @ 1..) = (registers, cause.longest(target)) {
                self.add(Danger { cause, registers, age: 0, life });
            }
        };
        let (result, is_move) = (inst.defs[0].regs(), moves_agpr(target, inst.opcode));
        let fills_agpr = is_move && inst.opcode == Opcode::VAccvgprWriteB32;
        match product {
            Some((matrix, product)) => {
                arise(Cause::Result(product), result);
                arise(Cause::Accumulator(product), inst.sources[accumulator_source(matrix)].regs());
            }
            None if is_move => arise(if fills_agpr { Cause::ToAgpr } else { Cause::FromAgpr }, result),
            None if Self::guards(target, inst) => arise(Cause::Dot(forwarding(inst)), result),
            None => {}
        }
        let is_plain = issued.is_valu && product.is_none() && !fills_agpr;
        let writes = if is_plain { issued.footprint.writes } else { Default::default() };
        let is_double = product.is_some_and(|(_, product)| product.unit == Unit::Double);
        self.valu_writes.advance(issued, writes.vgprs);
        self.exec_settles = countdown(self.exec_settles, issued, writes.scalars & EXEC != 0, 4);
        self.doubles_settle = countdown(self.doubles_settle, issued, is_double, 2);
        self.hides_write = is_move || is_double && target.has_feature(Feature::DgemmMemoryHazard);
    }

    fn merge(&mut self, other: &Self) {
        other.dangers.iter().for_each(|&danger| self.add(danger));
        self.valu_writes.merge(&other.valu_writes);
        self.exec_settles = self.exec_settles.max(other.exec_settles);
        self.doubles_settle = self.doubles_settle.max(other.doubles_settle);
        self.hides_write |= other.hides_write;
    }
}
