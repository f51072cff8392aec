//! Turns operations across lanes into the exchanges of dwords that the hardware has.

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::fold::float_bits;
use wavesmith_ir::op::{Axis, Derivative, Dpp, IntCond, Permlane, Reduction, Scan, SystemValue};
use wavesmith_ir::{Flags, Op, Type};
use wavesmith_isa::{DppControl, Feature, Opcode};

use crate::dag::walk::Nodes;
use crate::dag::{Dag, Node};

const ALL_ROWS: u8 = 0xf;
const SAME_LANE: DppControl = DppControl::QuadPerm(0b11_10_01_00);
/// With this bit, a pattern of `ds_swizzle_b32` permutes quads as DPP does.
const QUAD_SWIZZLE: u16 = 0x8000;
/// The other patterns stay within groups of this many lanes.
const SWIZZLED_LANES: u32 = 32;

/// Each lane reads the one whose number is its own with the bits of `clear` cleared, and then those of `flip` flipped.
fn swizzle(clear: u32, flip: u32) -> Op {
    Op::Swizzle((flip << 10 | !clear & (SWIZZLED_LANES - 1)) as u16)
}

/// The value that `op` can combine with any other without changing it.
pub(crate) fn identity(op: Op, ty: Type) -> Option<u64> {
    Some(match op {
        Op::IAdd | Op::Or | Op::Xor | Op::UMax => 0,
        Op::IMul => 1,
        Op::And | Op::UMin => ty.mask(),
        Op::SMin => ty.sign_bit() - 1,
        Op::SMax | Op::FAdd => ty.sign_bit(),
        Op::FMul => float_bits(ty, 1.0),
        Op::FMin => float_bits(ty, f64::INFINITY),
        Op::FMax => float_bits(ty, f64::NEG_INFINITY),
        _ => return None,
    })
}

impl Dag {
    pub(super) fn legalize_lane_value(&mut self, op: Op, args: &[Node]) -> Option<Node> {
        match op {
            Op::System(SystemValue::LaneId) => Some(self.lane_id()),
            Op::System(SystemValue::WaveId) => Some(self.wave_id()),
            Op::MbcntHi if !self.target.is_wave64() => Some(args[1]),
            Op::InverseBallot if self.ty(args[0]) != self.mask_type() => {
                let mask = self.resize(args[0], self.mask_type(), false);
                Some(self.op(op, &[mask]))
            }
            _ => None,
        }
    }

    fn mask_type(&self) -> Type {
        self.target.by_wave_size(Type::B32, Type::B64)
    }

    /// Waves take the lanes of a workgroup in order, X first.
    fn wave_id(&mut self) -> Node {
        let size =
            self.attributes.workgroup_size.filter(|_| !self.target.has_feature(Feature::ArchitectedSgprs));
        let Some(size) = size else { return self.system(SystemValue::WaveId) };
        let mut index = self.u32(0);
        for &axis in Axis::ALL.iter().rev().filter(|&&axis| size[axis as usize] > 1) {
            let id = self.system(SystemValue::local_id(axis));
            let (id, rows) =
                (self.op(Op::ReadFirstLane, &[id]), self.op_imm(Op::IMul, index, size[axis as usize].into()));
            index = self.op(Op::IAdd, &[rows, id]);
        }
        self.op_imm(Op::LShr, index, self.target.wave_size().lanes().ilog2().into())
    }

    fn lane_id(&mut self) -> Node {
        let (all, zero) = (self.u32(u32::MAX), self.u32(0));
        let below_32 = self.op(Op::MbcntLo, &[all, zero]);
        self.op(Op::MbcntHi, &[all, below_32])
    }

    pub(super) fn legalize_exchange(&mut self, op: Op, ty: Type, args: &[Node]) -> Option<Node> {
        use Op::*;
        let lane_operands: &[usize] = match op {
            Ballot if ty != self.mask_type() => {
                let mask = self.typed(op, self.mask_type(), args);
                return Some(self.resize(mask, ty, false));
            }
            Reduce(reduction) => return Some(self.reduce(reduction, args[0])),
            Derivative(derivative) => return Some(self.derivative(derivative, args[0])),
            Shuffle if ty == Type::B32 => return Some(self.shuffle(args[0], args[1])),
            Dpp(dpp) if ty == Type::B32 && !self.target.has_feature(Feature::Dpp) => {
                return self.quad_swizzle(dpp, args[0], args[1]);
            }
            Permlane64 if !self.target.is_wave64() && self.target.has(Opcode::VPermlane64B32) => {
                return Some(args[0]);
            }
            ReadFirstLane | Swizzle(_) | Dpp(_) | Dpp8(_) | Permlane64 | SetInactive => &[],
            ReadLane | WriteLane | Shuffle => &[1],
            Permlane(_) => &[2, 3],
            _ => return None,
        };
        let on_dword = |dag: &mut Dag, half: usize| {
            let dword = |(index, &arg): (usize, &Node)| match half {
                _ if lane_operands.contains(&index) => arg,
                0 => dag.low(arg),
                _ => dag.op(High, &[arg]),
            };
            let args: Nodes = args.iter().enumerate().map(dword).collect();
            dag.op(op, &args)
        };
        (ty != Type::B32).then(|| {
            let low = on_dword(self, 0);
            if ty != Type::B64 {
                return self.resize(low, ty, false);
            }
            let high = on_dword(self, 1);
            self.concat(low, high)
        })
    }

    /// A swizzle gives 0 for an inactive source. Selection refuses the other kinds of DPP.
    fn quad_swizzle(&mut self, dpp: Dpp, old: Node, source: Node) -> Option<Node> {
        let DppControl::QuadPerm(_) = DppControl::from_bits(dpp.control)? else { return None };
        let swizzle = Op::Swizzle(QUAD_SWIZZLE | dpp.control);
        let mut result = self.op(swizzle, &[source]);
        if self.is_undef(old) {
            return Some(result);
        }
        if !dpp.bound_zero && self.as_constant(old) != Some(0) {
            let one = self.u32(1);
            let activity = self.op(swizzle, &[one]);
            let has_source = self.op_imm(Op::ICmp(IntCond::Ne), activity, 0);
            result = self.select(has_source, result, old);
        }
        let is_written =
            self.is_among(|lane| dpp.row_mask >> (lane / 16) & dpp.bank_mask >> (lane / 4 % 4) & 1 != 0);
        Some(self.select(is_written, result, old))
    }

    /// The condition that holds in the `chosen` lanes.
    fn is_among(&mut self, chosen: impl Fn(u32) -> bool) -> Node {
        let lanes = 0..self.target.wave_size().lanes();
        let mask = lanes.filter(|&lane| chosen(lane)).map(|lane| 1 << lane).sum();
        if mask == self.mask_type().mask() {
            return self.constant(Type::Bool, 1);
        }
        let mask = self.constant(self.mask_type(), mask);
        self.op(Op::InverseBallot, &[mask])
    }

    fn derivative(&mut self, derivative: Derivative, value: Node) -> Node {
        let lanes = match (derivative.axis, derivative.fine) {
            (Axis::X, false) => [[1; 4], [0; 4]],
            (Axis::X, true) => [[1, 1, 3, 3], [0, 0, 2, 2]],
            (_, false) => [[2; 4], [0; 4]],
            (_, true) => [[2, 3, 2, 3], [0, 1, 0, 1]],
        };
        let unused = self.undef(self.ty(value));
        let ends = lanes.map(|lanes| {
            // Both axes start from the same lane.
            let (op, ty) = (Op::Dpp(Dpp::quad(lanes)), self.ty(value));
            let key = (op.into(), ty, Flags::empty(), [value; 3]);
            let known = self.made.get(&key).copied().filter(|_| lanes == [0; 4]);
            let end = known.unwrap_or_else(|| self.op(op, &[unused, value]));
            self.made.insert(key, end);
            end
        });
        let difference = self.op(Op::FSub, &ends);
        self.op(Op::Wqm, &[difference])
    }

    fn shuffle(&mut self, value: Node, lane: Node) -> Node {
        if !self.is_divergent(lane) {
            return self.op(Op::ReadLane, &[value, lane]);
        }
        if !self.target.has(Opcode::DsBpermuteB32)
            && let Some(flip) = self.flipped_lane_bits(lane)
        {
            return self.op(swizzle(0, flip), &[value]);
        }
        let address = self.op_imm(Op::Shl, lane, 2);
        if self.target.permutes_whole_wave() {
            return self.op(Op::Bpermute, &[address, value]);
        }
        if !self.target.has(Opcode::VPermlane64B32) {
            let (lane, zero) = (self.op_imm(Op::And, lane, 63), self.u32(0));
            return (0..64).fold(zero, |result, source| {
                let (is_source, read) =
                    (self.op_imm(Op::ICmp(IntCond::Eq), lane, source), self.read_lane(value, source));
                self.select(is_source, read, result)
            });
        }
        // The lane that holds the other half's value may be inactive, so the whole wave takes part.
        let zero = self.u32(0);
        let [everywhere, value_everywhere] = [address, value].map(|it| self.op(Op::SetInactive, &[it, zero]));
        let swapped = self.op(Op::Permlane64, &[value_everywhere]);
        let far = self.op(Op::Bpermute, &[everywhere, swapped]);
        let (far, near) = (self.op(Op::StrictWwm, &[far]), self.op(Op::Bpermute, &[address, value]));
        let own = self.lane_id();
        let difference = self.op(Op::Xor, &[own, lane]);
        let half = self.op_imm(Op::And, difference, 32);
        let is_near = self.icmp(IntCond::Eq, half, zero);
        self.select(is_near, near, far)
    }

    /// The bits in which `lane` differs from each lane's own number, if they are constant and a swizzle can flip them.
    fn flipped_lane_bits(&self, lane: Node) -> Option<u32> {
        let (own, flip) =
            self.matching_imm(lane, Op::Xor).filter(|&(_, flip)| flip < SWIZZLED_LANES.into())?;
        let [upper_mask, below_32] = self.matching(own, Op::MbcntHi)?;
        let [lower_mask, start] = self.matching(below_32, Op::MbcntLo)?;
        let all = Some(u32::MAX.into());
        ([upper_mask, lower_mask, start].map(|it| self.as_constant(it)) == [all, all, Some(0)])
            .then_some(flip as u32)
    }

    fn read_lane(&mut self, value: Node, lane: u64) -> Node {
        let lane = self.constant(Type::B32, lane);
        self.op(Op::ReadLane, &[value, lane])
    }

    fn reduce(&mut self, reduction: Reduction, value: Node) -> Node {
        let (ty, op) = (self.ty(value), reduction.op.op());
        let is_idempotent = matches!(op, Op::UMin | Op::UMax | Op::SMin | Op::SMax | Op::And | Op::Or);
        if is_idempotent && reduction.scan != Scan::Exclusive && !self.is_divergent(value) {
            return value;
        }
        let identity = self.constant(ty, identity(op, ty).unwrap_or_default());
        let value = self.op(Op::SetInactive, &[value, identity]);
        let has_dpp = self.target.has_feature(Feature::Dpp);
        let mut wave = WholeWave { dag: self, op, identity, value };
        match reduction.scan {
            Scan::None => wave.reduce(reduction.cluster.into()),
            scan if !has_dpp => wave.scan_by_swizzles(scan),
            Scan::Inclusive => wave.scan(),
            Scan::Exclusive => {
                wave.shift_up();
                wave.scan();
            }
        }
        let result = wave.value;
        self.op(Op::StrictWwm, &[result])
    }
}

/// A value that every lane of the wave holds, on its way to being combined by `op`.
struct WholeWave<'a> {
    dag: &'a mut Dag,
    op: Op,
    identity: Node,
    value: Node,
}

impl WholeWave<'_> {
    fn combine(&mut self, other: Node) {
        self.value = self.dag.op(self.op, &[other, self.value]);
    }

    /// `source` moved between lanes, with the identity where there is no source or the row is left out.
    fn moved(&mut self, source: Node, control: DppControl, row_mask: u8) -> Node {
        let always_has_source =
            matches!(control, DppControl::QuadPerm(_) | DppControl::RowMirror | DppControl::RowHalfMirror);
        let bound_zero = always_has_source || self.dag.as_constant(self.identity) == Some(0);
        let dpp = Dpp { control: control.bits().unwrap_or_default(), row_mask, bank_mask: 0xf, bound_zero };
        self.dag.op(Op::Dpp(dpp), &[self.identity, source])
    }

    fn combine_moved(&mut self, source: Node, control: DppControl, row_mask: u8) {
        let moved = self.moved(source, control, row_mask);
        self.combine(moved);
    }

    fn crosses_rows(&self) -> bool {
        self.dag.target.has_dpp_control(DppControl::RowBcast15)
    }

    /// The last lane of the other row in each pair of rows.
    fn other_row(&mut self) -> Node {
        let (unused, last) = (self.dag.undef(self.dag.ty(self.value)), self.dag.u32(u32::MAX));
        self.dag.op(
            Op::Permlane(Permlane { cross: true, ..Permlane::default() }),
            &[unused, self.value, last, last],
        )
    }

    fn reduce(&mut self, cluster: u32) {
        let lanes = self.dag.target.wave_size().lanes();
        let cluster = if cluster == 0 { lanes } else { cluster.min(lanes) };
        let steps = [
            DppControl::QuadPerm(0b10_11_00_01),
            DppControl::QuadPerm(0b01_00_11_10),
            DppControl::RowHalfMirror,
            DppControl::RowMirror,
        ];
        let has_dpp = self.dag.target.has_feature(Feature::Dpp);
        for control in steps.into_iter().take(if has_dpp { cluster.ilog2() as usize } else { 0 }) {
            self.combine_moved(self.value, control, ALL_ROWS);
        }
        if !has_dpp {
            self.reduce_by_swizzles(cluster);
        } else if cluster == 32 && self.crosses_rows() {
            let other = self.swizzled(0, 16);
            self.combine(other);
        } else if cluster >= 32 {
            self.carry_across_rows(cluster);
        }
        if cluster == lanes {
            self.value = self.dag.read_lane(self.value, (lanes - 1).into());
        }
    }

    fn swizzled(&mut self, clear: u32, flip: u32) -> Node {
        self.dag.typed(swizzle(clear, flip), self.dag.ty(self.value), &[self.value])
    }

    /// A reduction of 64 lanes is complete in the upper half.
    fn reduce_by_swizzles(&mut self, cluster: u32) {
        for bit in 0..cluster.ilog2() {
            let other = match 1 << bit {
                SWIZZLED_LANES => self.dag.read_lane(self.value, 0),
                distance => self.swizzled(0, distance),
            };
            self.combine(other);
        }
    }

    /// Sklansky's scan: in ever larger groups, the upper half takes the total of the lower.
    fn scan_by_swizzles(&mut self, scan: Scan) {
        let (lanes, mut before) = (self.dag.target.wave_size().lanes(), None);
        for half in (0..lanes.ilog2()).map(|bit| 1 << bit) {
            let total = match half {
                SWIZZLED_LANES => self.dag.read_lane(self.value, (half - 1).into()),
                _ => self.swizzled(2 * half - 1, half - 1),
            };
            let is_upper = self.dag.is_among(|lane| lane & half != 0);
            let taken = self.dag.select(is_upper, total, self.identity);
            self.combine(taken);
            if scan == Scan::Exclusive {
                before = Some(before.map_or(taken, |before| self.dag.op(self.op, &[taken, before])));
            }
        }
        self.value = before.unwrap_or(self.value);
    }

    /// Completes a reduction of 32 lanes in all of them, and one of 64 in the last.
    fn carry_across_rows(&mut self, cluster: u32) {
        if self.crosses_rows() {
            return self.carry_upwards();
        }
        let other = self.other_row();
        self.combine(other);
        if cluster == 64 {
            let lower_half = self.dag.read_lane(self.value, 31);
            self.combine(lower_half);
        }
    }

    fn scan(&mut self) {
        for distance in [1, 2, 4, 8] {
            self.combine_moved(self.value, DppControl::RowShr(distance), ALL_ROWS);
        }
        self.carry_upwards();
    }

    /// Combines the last lane of each row into all later rows.
    fn carry_upwards(&mut self) {
        let (odd_rows, upper_rows) = (0b1010, 0b1100);
        if self.crosses_rows() {
            self.combine_moved(self.value, DppControl::RowBcast15, odd_rows);
            return self.combine_moved(self.value, DppControl::RowBcast31, upper_rows);
        }
        let other = self.other_row();
        self.combine_moved(other, SAME_LANE, odd_rows);
        if self.dag.target.is_wave64() {
            let lower_half = self.dag.read_lane(self.value, 31);
            self.combine_moved(lower_half, SAME_LANE, upper_rows);
        }
    }

    /// Gives each lane the value of the one below it, and lane 0 the identity.
    fn shift_up(&mut self) {
        let source = self.value;
        if self.crosses_rows() {
            self.value = self.moved(source, DppControl::WaveShr, ALL_ROWS);
            return;
        }
        self.value = self.moved(source, DppControl::RowShr(1), ALL_ROWS);
        for row_start in (16..self.dag.target.wave_size().lanes()).step_by(16) {
            let (carried, lane) =
                (self.dag.read_lane(source, (row_start - 1).into()), self.dag.u32(row_start));
            self.value = self.dag.op(Op::WriteLane, &[carried, lane, self.value]);
        }
    }
}
