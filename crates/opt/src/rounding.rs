//! Makes a function that changes the rounding mode safe for passes that assume rounding to nearest.
//!
//! Needs the attribute `dynamic_rounding` if a caller or a callee changes the mode. Guarantees that each operation that rounds stands between `Opaque` copies of
//! its operands and of its result, so that nothing folds, merges or moves it. What the hardware rounds in one
//! instruction then follows the mode by itself. What code generation expands runs with the mode set to nearest; if
//! its result depends on the mode, it is then stepped to the neighbour that the mode asks for.

use smallvec::SmallVec;
use wavesmith_ir::op::{Bank, FloatCond, IntCond, MachineOp, Packed, Rounding};
use wavesmith_ir::{Builder, Flags, Function, Inst, Op, Type, Value};

use crate::Error;
use crate::graph::{Change, Graph};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Treatment {
    /// One instruction rounds it.
    Follows,
    /// Its result is the same in every mode, but not that of its expansion.
    Shielded,
    /// It is shielded, and then corrected.
    Stepped,
}

fn treatment(func: &Function, inst: Inst) -> Option<Treatment> {
    use Op::*;
    Some(match func[inst].op {
        FAdd | FSub | FMul | Fma | FMulAdd | FMad | FMulLegacy | FmaLegacy | SToF | UToF => {
            Treatment::Follows
        }
        Op::Packed(self::Packed::FAdd | self::Packed::FSub | self::Packed::FMul | self::Packed::Fma) => {
            Treatment::Follows
        }
        UDiv | SDiv | URem | SRem | FRem | Round | Exp2 | Exp | Exp10 | Log2 | Log | Log10 => {
            Treatment::Shielded
        }
        // LLVM and Mesa disagree on which half of the mode the conversion from a double follows.
        FConvert if func.ty(func.result(inst)) < func.ty(func.args(inst)[0]) => Treatment::Stepped,
        FDiv | Sqrt | Ldexp => Treatment::Stepped,
        _ => return None,
    })
}

pub fn is_needed(func: &Function) -> bool {
    func.attributes.dynamic_rounding || func.changes_float_mode()
}

pub fn run(func: &mut Function, graph: &Graph) -> Result<Change, Error> {
    for &block in graph.order() {
        let insts = std::mem::take(&mut func[block].insts);
        let b = &mut Builder::new(func, block);
        for inst in insts {
            match treatment(b.func, inst) {
                // Stepping reads its operands and writes its result through an instruction that flushes both alike.
                Some(Treatment::Stepped) if is_half_flushed(b.func, inst) => {
                    return Err(Error::HalfFlushedRounding { loc: b.func[inst].loc });
                }
                Some(treatment) => {
                    b.loc = b.func[inst].loc;
                    let pinned = pin(b, inst, treatment);
                    b.func.replace(b.func.result(inst), pinned);
                }
                None => b.keep(inst),
            }
        }
    }
    func.resolve_aliases();
    Ok(Change::Code)
}

fn is_half_flushed(func: &Function, inst: Inst) -> bool {
    let modes =
        [func.args(inst)[0], func.result(inst)].map(|value| func.attributes.denormals(func.ty(value)));
    modes.iter().any(|mode| mode.flushes_inputs() != mode.flushes_outputs())
}

fn pin(b: &mut Builder, inst: Inst, treatment: Treatment) -> Value {
    let (op, ty) = (b.func[inst].op, b.ty(b.func.result(inst)));
    let mode = (treatment != Treatment::Follows).then(|| {
        let (mode, nearest) =
            (b.typed(Op::Machine(MachineOp::GetRounding, 0), Type::B32, &[]), Rounding::Nearest);
        let nearest = b.u32(nearest.everywhere());
        b.effect(Op::Machine(MachineOp::SetRounding, 0), &[nearest]);
        mode
    });
    let mut args = SmallVec::<[Value; 4]>::from_slice(b.func.args(inst));
    args.iter_mut().for_each(|arg| *arg = b.op(Op::Opaque(Bank::Any), &[*arg]));
    let flags = if treatment == Treatment::Stepped { Flags::empty() } else { b.func[inst].flags };
    let mut result = b.inst(op, flags, &args, &[ty]).at(0);
    if let (Some(mode), Treatment::Stepped) = (mode, treatment) {
        let [exact, rounded] = comparable(b, op, &args, result);
        result = step(b, mode, result, exact, rounded);
    }
    let result = b.op(Op::Opaque(Bank::Any), &[result]);
    if let Some(mode) = mode {
        b.effect(Op::Machine(MachineOp::SetRounding, 0), &[mode]);
    }
    result
}

/// Two floats that compare as the magnitudes of the exact result and of `nearest` do. They are equal or unordered
/// if an operand is zero, infinite or NaN.
fn comparable(b: &mut Builder, op: Op, args: &[Value], nearest: Value) -> [Value; 2] {
    // A residual of halves could underflow.
    let ty = b.ty(args[0]).max(Type::B32);
    let magnitude = |b: &mut Builder, value| {
        let value = if b.ty(value) == ty {
            b.op(Op::Canonicalize, &[value])
        } else {
            b.typed(Op::FConvert, ty, &[value])
        };
        b.op(Op::FAbs, &[value])
    };
    let (x, nearest) = (magnitude(b, args[0]), magnitude(b, nearest));
    let split = |b: &mut Builder, value| [Op::FrexpMant, Op::FrexpExp].map(|op| b.op(op, &[value]));
    let unscaled = |b: &mut Builder, value, exponent| {
        let zero = b.u32(0);
        let opposite = b.op(Op::ISub, &[zero, exponent]);
        b.op(Op::Ldexp, &[value, opposite])
    };
    // The operands of the residual are scaled to about 1, where it cannot underflow.
    let [target, first, second] = match op {
        Op::FConvert => return [x, nearest],
        Op::Ldexp => return [x, unscaled(b, nearest, args[1])],
        Op::Sqrt => {
            let [root, exponent] = split(b, nearest);
            let doubled = b.op(Op::IAdd, &[exponent, exponent]);
            [unscaled(b, x, doubled), root, root]
        }
        _ => {
            let y = magnitude(b, args[1]);
            let [[dividend, above], [divisor, below]] = [x, y].map(|value| split(b, value));
            let exponent = b.op(Op::ISub, &[above, below]);
            [dividend, unscaled(b, nearest, exponent), divisor]
        }
    };
    let negated = b.op(Op::FNeg, &[first]);
    [b.op(Op::Fma, &[negated, second, target]), b.constant(ty, 0)]
}

/// `nearest`, or its neighbour if it lies on the side of the exact result that `mode` forbids.
fn step(b: &mut Builder, mode: Value, nearest: Value, exact: Value, rounded: Value) -> Value {
    let ty = b.ty(nearest);
    let [upward, downward, toward_zero] =
        [Rounding::Upward, Rounding::Downward, Rounding::TowardZero].map(|it| it.holds(b, mode, ty));
    let is_negative = b.op_imm(Op::ICmp(IntCond::Slt), nearest, 0);
    let [outward, inward] =
        [[downward, upward], [upward, downward]].map(|[x, y]| b.select(is_negative, x, y));
    let inward = b.op(Op::Or, &[inward, toward_zero]);
    let steps = [(outward, FloatCond::Ogt, Op::IAdd), (inward, FloatCond::Olt, Op::ISub)];
    let stepped = steps.into_iter().fold(nearest, |bits, (is_wanted, cond, op)| {
        let falls_short = b.fcmp(cond, exact, rounded);
        let moves = b.op(Op::And, &[is_wanted, falls_short]);
        let distance = b.resize(moves, ty, false);
        b.op(op, &[bits, distance])
    });
    b.op(Op::Canonicalize, &[stepped])
}
