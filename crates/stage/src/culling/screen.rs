//! Whether a triangle is sure to cover no sample.
//!
//! The rasteriser snaps its corners, which may move its edges over a sample, give it an area or turn it over. So each
//! test leaves a margin, and what lies within that, is not a number or reaches behind the eye is left to the hardware.

use wavesmith_ir::op::{Access, FloatCond, IntCond, MemFlags, Space};
use wavesmith_ir::{Flags, Op, Type, Value};
use wavesmith_isa::registers::{Field, pa_su_sc_mode_cntl as mode};

use crate::description::UserSgpr;
use crate::lowering::{Lowering, Values};

/// Places in the driver's table, in dwords: `PA_SU_SC_MODE_CNTL`; the first viewport's scale and offset for x, then for y;
/// and whether rasterisation is conservative.
const MODE: u32 = 7;
const VIEWPORT: u32 = 13;
const IS_CONSERVATIVE: u32 = 144;

/// In pixels. Snapping moves a corner by a quarter of this, and the rest is for rounding, here and in the hardware.
const MARGIN: f32 = 1.0 / 128.0;
/// The table's viewport is multiplied by the number of samples, or by this for custom positions.
const MOST_SAMPLES: u32 = 16;
/// Without a viewport, the margin in clip space.
const CLIP_MARGIN: f32 = 1.0 / (1 << 20) as f32;
/// A smaller w might have no reciprocal.
const LEAST_W: f32 = 1e-30;

/// A vertex's x and y from the middle of the viewport, in the table's units, and its w.
pub(super) type Projected = [Value; 3];

#[derive(Clone, Copy)]
pub(super) struct Screen {
    /// The scale and the offset of each axis, unless the shader chooses among several viewports.
    viewport: Option<[[Value; 2]; 2]>,
    mode: Value,
    is_conservative: Value,
}

fn load(lowering: &mut Lowering, dword: u32, count: usize) -> Values {
    let halves = [UserSgpr::CullingTableLow, UserSgpr::CullingTableHigh].map(|half| lowering.user_sgpr(half));
    let table = lowering.code.op(Op::Concat, &halves);
    let address = lowering.code.op_imm(Op::PtrAdd, table, (4 * dword).into());
    let access =
        Access { flags: MemFlags::INVARIANT | MemFlags::SPECULATABLE, ..Access::new(Space::Constant, 4) };
    lowering.code.inst(Op::Load(access), Flags::empty(), &[address], &[Type::B32; 4][..count]).collect()
}

fn fold(lowering: &mut Lowering, op: Op, values: &[Value]) -> Value {
    values[1..].iter().fold(values[0], |sum, &value| lowering.code.op(op, &[sum, value]))
}

impl Screen {
    pub fn new(lowering: &mut Lowering, has_one_viewport: bool) -> Screen {
        let terms = has_one_viewport.then(|| load(lowering, VIEWPORT, 4));
        let [mode, is_conservative] = [MODE, IS_CONSERVATIVE].map(|dword| load(lowering, dword, 1)[0]);
        Screen { viewport: terms.map(|it| [[it[0], it[1]], [it[2], it[3]]]), mode, is_conservative }
    }

    pub fn project(self, lowering: &mut Lowering, [x, y, _, w]: [Value; 4]) -> Projected {
        let inverse = lowering.code.op(Op::Rcp, &[w]);
        let [x, y] = [(0, x), (1, y)].map(|(axis, coordinate)| {
            let normal = lowering.code.op(Op::FMul, &[coordinate, inverse]);
            self.viewport.map_or(normal, |terms| lowering.code.op(Op::FMul, &[normal, terms[axis][0]]))
        });
        [x, y, w]
    }

    fn bits(self, lowering: &mut Lowering, field: Field) -> Value {
        lowering.code.op_imm(Op::And, self.mode, field.put(lowering.target.generation(), u32::MAX).into())
    }

    pub fn is_invisible(self, lowering: &mut Lowering, corners: [Projected; 3]) -> Value {
        let multisample = &lowering.pipeline.multisample;
        let samples = multisample.samples.filter(|_| multisample.positions.is_none()).unwrap_or(MOST_SAMPLES);
        // The standard positions of up to eight samples lie at halves, in the table's units.
        let lie_at_halves = multisample.positions.is_none() && multisample.samples != Some(MOST_SAMPLES);
        let margin =
            lowering.code.f32(if self.viewport.is_some() { MARGIN * samples as f32 } else { CLIP_MARGIN });
        let (zero, one) = (lowering.code.f32(0.0), lowering.code.f32(1.0));
        let [low, high] = [Op::FMin, Op::FMax]
            .map(|op| [0, 1, 2].map(|axis| fold(lowering, op, &corners.map(|it| it[axis]))));
        let edges = [(0, 1), (0, 2), (1, 2)].map(|(from, to)| {
            [0, 1].map(|axis| lowering.code.op(Op::FSub, &[corners[to][axis], corners[from][axis]]))
        });

        // Two corners in one place stay so. Three in a line need not.
        let lengths = edges.map(|edge| {
            let sizes = edge.map(|part| lowering.code.op(Op::FAbs, &[part]));
            lowering.code.op(Op::FAdd, &sizes)
        });
        let shortest = fold(lowering, Op::FMin, &lengths);
        let (mut reasons, mut extents) =
            (vec![lowering.code.fcmp(FloatCond::Oeq, shortest, zero)], Vec::new());
        for axis in 0..2 {
            let bounds = [(Op::FSub, low), (Op::FAdd, high)]
                .map(|(op, bound)| lowering.code.op(op, &[bound[axis], margin]));
            let behind = lowering.code.op(Op::FNeg, &[bounds[1]]);
            let (distance, scale) = (
                lowering.code.op(Op::FMax, &[bounds[0], behind]),
                self.viewport.map_or(one, |it| it[axis][0]),
            );
            let reach = lowering.code.op(Op::FAbs, &[scale]);
            reasons.push(lowering.code.fcmp(FloatCond::Ogt, distance, reach));
            extents.push(lowering.code.op(Op::FSub, &[bounds[1], bounds[0]]));
            if let Some(terms) = self.viewport.filter(|_| lie_at_halves) {
                let [first, last] = bounds.map(|bound| {
                    let place = lowering.code.op(Op::FAdd, &[bound, terms[axis][1]]);
                    lowering.code.op(Op::RoundEven, &[place])
                });
                reasons.push(lowering.code.fcmp(FloatCond::Oeq, first, last));
            }
        }
        if self.viewport.is_some() {
            // Moving the corners changes twice the area by less than this.
            let girth = lowering.code.op(Op::FAdd, &extents);
            let doubt = lowering.code.op(Op::FMul, &[girth, margin]);
            reasons.push(self.shows_dropped_face(lowering, [edges[0], edges[1]], doubt));
        }

        let least_w = lowering.code.f32(LEAST_W);
        let in_view = [lowering.code.fcmp(FloatCond::Ogt, low[2], least_w), fold(lowering, Op::Or, &reasons)];
        let either = [lowering.code.op(Op::And, &in_view), lowering.code.fcmp(FloatCond::Olt, high[2], zero)];
        // Outlines, corners and conservative triangles cover more than these tests know of.
        let special = [self.bits(lowering, mode::POLY_MODE), self.is_conservative];
        let special = lowering.code.op(Op::Or, &special);
        let both = [lowering.code.op(Op::Or, &either), lowering.code.icmp(IntCond::Eq, special, zero)];
        lowering.code.op(Op::And, &both)
    }

    fn shows_dropped_face(
        self,
        lowering: &mut Lowering,
        [first, second]: [[Value; 2]; 2],
        doubt: Value,
    ) -> Value {
        let across = lowering.code.op(Op::FMul, &[first[1], second[0]]);
        let across = lowering.code.op(Op::FNeg, &[across]);
        // It is positive for a clockwise triangle.
        let area = lowering.code.op(Op::FMulAdd, &[first[0], second[1], across]);
        let [front, back, face] =
            [mode::CULL_FRONT, mode::CULL_BACK, mode::FACE].map(|field| self.bits(lowering, field));
        let front_is_clockwise = lowering.code.op_imm(Op::ICmp(IntCond::Ne), face, 0);
        let sides = [(area, [front, back]), (lowering.code.op(Op::FNeg, &[area]), [back, front])].map(
            |(area, bits)| {
                let bit = lowering.code.select(front_is_clockwise, bits[0], bits[1]);
                let (is_dropped, never) =
                    (lowering.code.op_imm(Op::ICmp(IntCond::Ne), bit, 0), lowering.code.f32(f32::INFINITY));
                let least = lowering.code.select(is_dropped, doubt, never);
                lowering.code.fcmp(FloatCond::Ogt, area, least)
            },
        );
        lowering.code.op(Op::Or, &sides)
    }
}
