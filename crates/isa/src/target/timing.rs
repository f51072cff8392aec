//! How long instructions take. `docs/emulator.md` gives the sources of the figures.

use super::{Feature, Target};
use crate::{Counter, Element, Format, Matrix, Opcode, OpcodeFlags, OperandInfo, ValueType};

/// The cycles of one instruction, or of a dual-issue pair.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timing {
    /// For which the SIMD can issue nothing else.
    pub issue: u8,
    /// From its start until a dependent instruction can start. It is 0 where issue hides that, as on GCN, and for
    /// what a counter tracks: see [`Timing::event_latency`].
    pub latency: u8,
    /// For which it keeps RDNA's transcendental unit or CDNA's matrix unit busy, while other instructions go on.
    pub transcendental: u8,
}

impl Timing {
    /// RDNA's latencies for most instructions of each unit.
    pub const VALU_LATENCY: u8 = 5;
    pub const TRANSCENDENTAL_LATENCY: u8 = 10;
    pub const SALU_LATENCY: u8 = 2;
    /// The stall after a branch that is taken.
    pub const TAKEN_BRANCH: u32 = 16;
    /// RDNA's VGPRs lie in these in turn, and each gives one register in a cycle.
    pub const VGPR_BANKS: u8 = 4;

    /// A typical time from the issue of an event to its completion.
    pub fn event_latency(counter: Counter) -> u32 {
        match counter {
            Counter::Sample | Counter::Ray => 400,
            Counter::Load | Counter::Store => 320,
            Counter::Lds => 64,
            Counter::Scalar => 48,
            Counter::Export => 16,
        }
    }
}

/// Instructions that take equally long.
#[derive(Clone, Copy)]
enum Speed {
    /// Hints that the instruction buffer consumes.
    Hint,
    /// Memory, exports and program control.
    Other,
    Scalar,
    ScalarFloat,
    ScalarTranscendental,
    Vector,
    /// 64-bit shifts and compares.
    Wide,
    /// 32-bit multiplies.
    Multiply,
    Transcendental,
    Double,
    Matrix,
}

static SPEEDS: [Speed; Opcode::ALL.len()] = {
    let (mut speeds, mut index) = ([Speed::Other; Opcode::ALL.len()], 0);
    while index < speeds.len() {
        speeds[index] = speed(Opcode::ALL[index]);
        index += 1;
    }
    speeds
};

const fn speed(opcode: Opcode) -> Speed {
    use Opcode::*;
    use ValueType::{B64, F16, F32, F64, I64};
    const fn first(operands: &[OperandInfo]) -> Option<ValueType> {
        if let [first, ..] = operands { Some(first.ty) } else { None }
    }
    let info = opcode.info();
    let types = (first(info.defs), first(info.sources));
    let is_transcendental = info.flags.contains(OpcodeFlags::TRANSCENDENTAL);
    match (opcode, info.format) {
        (SDelayAlu | SClause, _) => Speed::Hint,
        (VMulLoU32 | VMulHiU32 | VMulHiI32 | VMadU64U32 | VMadI64I32, _) => Speed::Multiply,
        (_, Format::Sop1 | Format::Sop2 | Format::Sopk | Format::Sopc) => match types {
            (Some(F16 | F32), _) | (_, Some(F16 | F32)) => Speed::ScalarFloat,
            _ => Speed::Scalar,
        },
        (_, Format::Vintrp | Format::Vop3interp | Format::Vinterp) => Speed::Vector,
        (_, Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vop3 | Format::Vop3p) => match types {
            _ if matches!(info.semantics, Some(crate::Semantics::Matrix(_))) => Speed::Matrix,
            (Some(F64), _) | (_, Some(F64)) => Speed::Double,
            (Some(B64 | I64), _) | (_, Some(B64 | I64)) => Speed::Wide,
            _ if !is_transcendental => Speed::Vector,
            _ if info.flags.contains(OpcodeFlags::READS_EXEC) => Speed::Transcendental,
            _ => Speed::ScalarTranscendental,
        },
        _ => Speed::Other,
    }
}

impl Target {
    /// How long `opcode` takes here.
    #[inline]
    pub fn timing(self, opcode: Opcode) -> Timing {
        let (speed, double) = (SPEEDS[opcode as usize], self.properties().double_cycles);
        // GCN's 16 lanes take four cycles for a wave, after which the result is there.
        if !self.has_feature(Feature::Wave32) {
            if let (Speed::Matrix, Some(matrix)) = (speed, opcode.matrix()) {
                let cycles = 4 * self.matrix_passes(matrix);
                return Timing { issue: 4, latency: cycles, transcendental: cycles };
            }
            let issue = match speed {
                Speed::Vector => 4,
                Speed::Wide => 8,
                Speed::Multiply | Speed::Transcendental => 16,
                Speed::Double => 4 * double,
                _ => 1,
            };
            return Timing { issue, ..Timing::default() };
        }
        let passes = self.by_wave_size(1, 2);
        let (issue, latency) = match speed {
            Speed::Hint => (0, 0),
            Speed::Other => (1, 0),
            Speed::Scalar => (1, Timing::SALU_LATENCY),
            Speed::ScalarFloat => (1, 4),
            Speed::ScalarTranscendental => (1, 8),
            // The second ALU, which runs half of a pair in wave32, takes half of a wave64.
            Speed::Vector
                if passes == 2 && self.has_feature(Feature::DualIssue) && opcode.info().can_pair() =>
            {
                (1, Timing::VALU_LATENCY)
            }
            Speed::Vector => (passes, Timing::VALU_LATENCY),
            Speed::Wide => (2 * passes, Timing::VALU_LATENCY + 1),
            Speed::Multiply => (4 * passes, Timing::VALU_LATENCY + 3),
            Speed::Transcendental => {
                let latency = Timing::TRANSCENDENTAL_LATENCY;
                return Timing { issue: passes, latency, transcendental: 4 * passes };
            }
            Speed::Double => (double * passes, double + 6),
            Speed::Matrix => {
                let issue = self.matrix_cycles(opcode);
                (issue, issue + 4)
            }
        };
        Timing { issue, latency, transcendental: 0 }
    }

    /// How often an MFMA goes through its unit, for four cycles each time. Types that are yet to be chosen count as
    /// the slowest.
    pub fn matrix_passes(self, matrix: Matrix) -> u8 {
        let full = matrix.side / 2;
        let is_deepest = u32::from(matrix.side) * u32::from(matrix.depth) == 2048 && !matrix.sparse;
        match matrix.a {
            Element::F64 if matrix.side == 4 || self.has_feature(Feature::Cdna4) => 2 * full,
            Element::F64 | Element::F32 => full,
            _ if matrix.blocks > 1 || !self.has_feature(Feature::FastMfma) => full,
            _ if is_deepest && matrix.a.bits().max(matrix.b.bits()) == 8 => full,
            _ => full / 2,
        }
    }

    fn matrix_cycles(self, opcode: Opcode) -> u8 {
        let bits = opcode.matrix().map_or(16, |matrix| matrix.a.bits());
        match (self.has_feature(Feature::ReplicatedMatrices), bits) {
            (true, 8..) => 32,
            (true, _) | (false, 16..) => 16,
            (false, _) => 8,
        }
    }
}
