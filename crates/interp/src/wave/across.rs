//! Operations that read other lanes.

use wavesmith_ir::op::{Axis, Derivative, Dpp, ReduceOp, Reduction, Scan};
use wavesmith_ir::{Inst, Op, Type, Value};

use super::instruction::{narrowed, widened};
use super::{Group, Lanes, Wave, has, lanes_of};
use crate::Scalar;
use crate::pure::Pure;
use crate::pure::format::Format;

const ZERO: Scalar = Scalar::exact(0);

/// One execution of such an operation.
struct Across<'a> {
    pure: Pure<'a>,
    operands: &'a [&'a [Scalar]],
    size: usize,
    active: u64,
    /// The active lanes that are not helpers, and so run in every implementation.
    certain: u64,
}

impl Wave<'_> {
    pub(super) fn across_lanes(
        &self,
        group: &Group,
        inst: Inst,
        operands: &[&[Scalar]],
        active: u64,
        result: &mut Lanes,
    ) {
        let func = self.frame.func;
        let (op, ty) = (func[inst].op, func.ty(func.result(inst)));
        let attributes = &self.callers.first().unwrap_or(&self.frame).func.attributes;
        let certain = if active == self.frame.active { active & !self.helpers } else { active };
        let strays = self.strays & !active;
        let with_strays = |(lanes, &arg): (&&[Scalar], &Value)| {
            let lanes = lanes.iter().enumerate();
            lanes
                .map(|(lane, &own)| if has(strays, lane) { Scalar::any(func.ty(arg)) } else { own })
                .collect()
        };
        let blurred: Vec<Vec<Scalar>> =
            operands.iter().zip(func.args(inst)).filter(|_| strays != 0).map(with_strays).collect();
        let blurred: Vec<&[Scalar]> = blurred.iter().map(Vec::as_slice).collect();
        let (operands, active) = (if strays == 0 { operands } else { &blurred }, active | strays);
        let across =
            Across { pure: Pure::plain(op, attributes, ty), operands, size: self.size, active, certain };
        match op {
            Op::Ballot => result.fill(across.ballot()),
            Op::ReadFirstLane => result.fill(across.first()),
            Op::Reduce(reduction) => across.reduce(reduction, result),
            Op::WasLive => lanes_of(active).for_each(|lane| result[lane] = has(self.launched, lane).into()),
            Op::IsLive => lanes_of(active).for_each(|lane| result[lane] = has(self.live, lane).into()),
            Op::QuadIsLive => {
                lanes_of(active).for_each(|lane| result[lane] = (self.live >> (lane & !3) & 0xf != 0).into());
            }
            // The three terms are loaded for whole quads, and the instructions that read them need no helpers.
            Op::ParamLoad(attribute) => lanes_of(active).for_each(|lane| {
                result[lane] = if lane % 4 == 3 { across.any() } else { group.term(attribute, lane % 4) };
            }),
            Op::InterpP10(attribute) | Op::InterpP20(attribute) => {
                let single = Pure::plain(Op::FMulAdd, attributes, Type::B32);
                let term = |index: usize, term: usize, lane: usize| {
                    let loaded = match func.producer(func.args(inst)[index]).map(|load| func[load].op) {
                        Some(Op::ParamLoad(source)) => group.term(source, term),
                        _ => across.read(index, lane & !3 | term, Scalar::any(Type::B32)),
                    };
                    widened(attribute, loaded, &single)
                };
                for lane in lanes_of(active) {
                    let weight = operands[1][lane];
                    result[lane] = match op {
                        Op::InterpP10(_) => single.apply(&[term(0, 1, lane), weight, term(2, 0, lane)]),
                        _ => narrowed(
                            single.apply(&[term(0, 2, lane), weight, operands[2][lane]]),
                            &across.pure,
                        ),
                    };
                }
            }
            _ => lanes_of(active).for_each(|lane| result[lane] = across.in_lane(lane)),
        }
    }
}

impl Across<'_> {
    fn any(&self) -> Scalar {
        Scalar::any(self.pure.result)
    }

    /// An operand in another lane, or `absent` if that lane is inactive.
    fn read(&self, operand: usize, lane: usize, absent: Scalar) -> Scalar {
        match self.operands[operand].get(lane) {
            Some(&value) if has(self.certain, lane) => value,
            Some(&value) if has(self.active, lane) => value.either(absent),
            _ => absent,
        }
    }

    /// An operand in a lane of the same quad, where helpers count.
    fn read_in_quad(&self, operand: usize, lane: usize, absent: Scalar) -> Scalar {
        if has(self.active, lane) { self.operands[operand][lane] } else { absent }
    }

    /// An operand that all lanes must agree on.
    fn uniform(&self, operand: usize) -> Option<u64> {
        let voters = if self.certain == 0 { self.active } else { self.certain };
        lanes_of(voters).map(|lane| self.operands[operand][lane]).reduce(Scalar::either)?.known()
    }

    fn in_lane(&self, lane: usize) -> Scalar {
        let own = |operand: usize| self.operands[operand][lane];
        let from = |operand, source: Option<u64>, absent| {
            source.map_or(self.any(), |source| self.read(operand, source as usize % self.size, absent))
        };
        match self.pure.op {
            Op::ReadLane => from(0, self.uniform(1), self.any()),
            Op::WriteLane => match (self.uniform(0), self.uniform(1)) {
                (_, Some(target)) if target as usize % self.size != lane => own(2),
                (Some(value), Some(_)) => Scalar::exact(value),
                _ => self.any(),
            },
            Op::Shuffle => from(0, own(1).known(), self.any()),
            Op::Bpermute => {
                let source = own(0).known().map(|address| address / 4);
                // Some processors permute each half of a wave64 on its own.
                let within_half = source.map(|source| source & 31 | lane as u64 & 32);
                from(1, source, ZERO).either(from(1, within_half, ZERO))
            }
            Op::Permute => self.pushed_to(lane, self.size).either(self.pushed_to(lane, 32)),
            Op::Swizzle(pattern) => match swizzle_source(pattern, lane) {
                Some(source) if pattern & 0x8000 != 0 => self.read_in_quad(0, source, ZERO),
                source => from(0, source.map(|source| source as u64), ZERO),
            },
            Op::Dpp(dpp) => self.dpp(dpp, lane),
            Op::Dpp8(selectors) => {
                self.read(0, lane & !7 | (selectors as usize >> (3 * (lane % 8)) & 7), ZERO)
            }
            Op::Permlane(permlane) => {
                let Some((low, high)) = self.uniform(2).zip(self.uniform(3)) else { return self.any() };
                let row = lane & !15 ^ if permlane.cross { 16 } else { 0 };
                let absent = match (permlane.fetch_inactive, permlane.bound_zero) {
                    (true, _) => self.any(),
                    (false, true) => ZERO,
                    (false, false) => own(0),
                };
                self.read(1, row | ((high << 32 | low) >> (4 * (lane % 16)) & 15) as usize, absent)
            }
            Op::Permlane64 if self.size == 32 => own(0),
            Op::Permlane64 => self.read(0, lane ^ 32, self.any()),
            Op::QuadAny => {
                let or = Pure { op: Op::Or, ..self.pure };
                (0..4).fold(ZERO, |any, index| or.apply(&[any, self.read(0, lane & !3 | index, ZERO)]))
            }
            Op::Derivative(derivative) => self.derivative(derivative, lane),
            _ => own(0),
        }
    }

    fn ballot(&self) -> Scalar {
        let votes =
            (0..self.size).fold(ZERO, |mask, lane| mask.joined(self.read(0, lane, ZERO), lane as u32));
        votes.field(0, self.pure.result)
    }

    /// The first lane is the first certain one, or any helper before it.
    fn first(&self) -> Scalar {
        let candidates = self.active & (self.certain ^ self.certain.wrapping_sub(1));
        lanes_of(candidates).map(|lane| self.operands[0][lane]).reduce(Scalar::either).unwrap_or(self.any())
    }

    /// What `ds_permute_b32` delivers to `lane` if it works on runs of `span` lanes. The highest sender wins.
    fn pushed_to(&self, lane: usize, span: usize) -> Scalar {
        let mut delivered = ZERO;
        for sender in lanes_of(self.active).filter(|sender| sender / span == lane / span) {
            match self.operands[0][sender].known() {
                Some(address) if address as usize / 4 % span != lane % span => {}
                Some(_) => delivered = self.read(1, sender, delivered),
                None => delivered = self.any(),
            }
        }
        delivered
    }

    fn dpp(&self, dpp: Dpp, lane: usize) -> Scalar {
        let old = self.operands[0][lane];
        if dpp.row_mask >> (lane / 16) & 1 == 0 || dpp.bank_mask >> (lane / 4 % 4) & 1 == 0 {
            return old;
        }
        let absent = if dpp.bound_zero { ZERO } else { old };
        let (row, column, amount) = (lane & !15, lane % 16, usize::from(dpp.control % 16));
        let source = match dpp.control {
            0..=0xff => {
                return self.read_in_quad(
                    1,
                    lane & !3 | usize::from(dpp.control) >> (2 * (lane % 4)) & 3,
                    absent,
                );
            }
            0x101..=0x10f => (column + amount < 16).then_some(lane + amount),
            0x111..=0x11f => (column >= amount).then(|| lane - amount),
            0x121..=0x12f => Some(row | ((column + 16 - amount) % 16)),
            0x130 => Some(lane + 1),
            0x134 => Some((lane + 1) % self.size),
            0x138 => lane.checked_sub(1),
            0x13c => Some((lane + self.size - 1) % self.size),
            0x140 => Some(lane ^ 15),
            0x141 => Some(lane ^ 7),
            0x142 if row > 0 => Some(row - 1),
            0x143 if lane >= 32 => Some(31),
            0x150..=0x15f => Some(row | amount),
            0x160..=0x16f => Some(lane ^ amount),
            _ => return self.any(),
        };
        source.map_or(absent, |source| self.read(1, source, absent))
    }

    fn derivative(&self, derivative: Derivative, lane: usize) -> Scalar {
        let step = if derivative.axis == Axis::X { 1 } else { 2 };
        let start = if derivative.fine { lane & !step } else { lane & !3 };
        let ends = [start + step, start].map(|source| self.read_in_quad(0, source, self.any()));
        Pure { op: Op::FSub, ..self.pure }.apply(&ends)
    }

    fn reduce(&self, reduction: Reduction, result: &mut Lanes) {
        let combine = Pure { op: reduction.op.op(), ..self.pure };
        let span = match (reduction.scan, usize::from(reduction.cluster)) {
            (Scan::None, cluster @ 1..) => cluster.min(self.size),
            _ => self.size,
        };
        for start in (0..self.size).step_by(span) {
            let members = self.active & u64::MAX >> (64 - span) << start;
            let mut total = identity(reduction.op, self.pure.ty);
            for lane in lanes_of(members) {
                let before = total;
                let combined = combine.apply(&[total, self.operands[0][lane]]);
                total = if has(self.certain, lane) { combined } else { combined.either(total) };
                result[lane] = if reduction.scan == Scan::Exclusive { before } else { total };
            }
            let is_ordered = self.order_matters(reduction.op, members);
            for lane in lanes_of(members) {
                let value = if reduction.scan == Scan::None { total } else { result[lane] };
                let is_zero_sum = reduction.op == ReduceOp::FAdd
                    && Format::of(self.pure.ty).magnitude(value.bits & !value.unspecified) == 0;
                result[lane] = match (is_ordered, is_zero_sum) {
                    (true, _) => self.any(),
                    (false, true) => value.either(Scalar::exact(value.bits ^ self.pure.ty.sign_bit())),
                    (false, false) => value,
                };
            }
        }
    }

    /// Float sums and products are specified only for small integers, which no order rounds.
    fn order_matters(&self, op: ReduceOp, members: u64) -> bool {
        let format = Format::of(self.pure.ty);
        let mut sizes = lanes_of(members).map(|lane| format.widen(self.operands[0][lane].bits).abs());
        let bound = match op {
            ReduceOp::FAdd => sizes.try_fold(0.0, |sum, size| (size.fract() == 0.0).then_some(sum + size)),
            ReduceOp::FMul => {
                sizes.try_fold(1.0, |product, size| (size.fract() == 0.0).then_some(product * size.max(1.0)))
            }
            ReduceOp::FMin | ReduceOp::FMax => return sizes.any(f64::is_nan),
            _ => return false,
        };
        bound.is_none_or(|bound| bound > format.least_normal() as f64)
    }
}

fn identity(op: ReduceOp, ty: Type) -> Scalar {
    let float = |value| Format::of(ty).narrow(value);
    Scalar::exact(match op {
        ReduceOp::IAdd | ReduceOp::Or | ReduceOp::Xor | ReduceOp::UMax | ReduceOp::FAdd => 0,
        ReduceOp::IMul => 1,
        ReduceOp::And | ReduceOp::UMin => ty.mask(),
        ReduceOp::SMin => ty.mask() >> 1,
        ReduceOp::SMax => ty.sign_bit(),
        ReduceOp::FMul => float(1.0),
        ReduceOp::FMin => float(f64::INFINITY),
        ReduceOp::FMax => float(f64::NEG_INFINITY),
    })
}

/// The lane that `ds_swizzle_b32` reads, for the two modes that all processors have.
fn swizzle_source(pattern: u16, lane: usize) -> Option<usize> {
    let pattern = usize::from(pattern);
    match pattern >> 8 {
        0..0x80 => Some(lane & 32 | ((lane & pattern | pattern >> 5) ^ pattern >> 10) & 31),
        0x80..0xc0 => Some(lane & !3 | pattern >> (2 * (lane % 4)) & 3),
        _ => None,
    }
}
