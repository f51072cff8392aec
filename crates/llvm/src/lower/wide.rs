//! Arithmetic on integers of more than 64 bits, limb by limb.

use wavesmith_ir::op::IntCond;
use wavesmith_ir::{Builder, Op, Type, Value};

use super::bits::resize;
use super::int::{Int, select};
use super::{Parts, do_while};

pub fn binary(b: &mut Builder, int: Int, op: Op, x: &[Value], y: &[Value]) -> Parts {
    let result = match op {
        Op::IAdd | Op::ISub => add(b, op, x, y),
        Op::IMul => multiply(b, x, y),
        Op::Shl | Op::LShr => shift(b, op, x, y[0]),
        Op::AShr => {
            let x = int.sign_filled(b, x);
            shift(b, op, &x, y[0])
        }
        _ => divide(b, int, op, x, y),
    };
    int.masked(b, result)
}

/// The last limbs must be filled with their signs if the comparison is signed.
pub fn compare(b: &mut Builder, cond: IntCond, x: &[Value], y: &[Value]) -> Value {
    use IntCond::*;
    let unsigned = match cond {
        Slt => Ult,
        Sle => Ule,
        Sgt => Ugt,
        Sge => Uge,
        _ => cond,
    };
    let cond_at = |index| if index == x.len() - 1 { cond } else { unsigned };
    let mut holds = b.icmp(cond_at(0), x[0], y[0]);
    for index in 1..x.len() {
        let here = b.icmp(cond_at(index), x[index], y[index]);
        holds = match cond {
            Eq => b.op(Op::And, &[holds, here]),
            Ne => b.op(Op::Or, &[holds, here]),
            _ => {
                let equal = b.icmp(Eq, x[index], y[index]);
                b.select(equal, holds, here)
            }
        };
    }
    holds
}

/// Adds or subtracts.
fn add(b: &mut Builder, op: Op, x: &[Value], y: &[Value]) -> Parts {
    let wrapped = if op == Op::IAdd { IntCond::Ult } else { IntCond::Ugt };
    let mut result = Parts::new();
    let mut carry = None;
    for (index, (&x_limb, &y_limb)) in x.iter().zip(y).enumerate() {
        let has_next = index + 1 < x.len();
        let mut limb = x_limb;
        for term in
            [Some(y_limb), carry.take().map(|bit| resize(b, bit, Type::B64, false))].into_iter().flatten()
        {
            let before = limb;
            limb = b.op(op, &[before, term]);
            if has_next {
                let bit = b.icmp(wrapped, limb, before);
                carry = Some(carry.map_or(bit, |earlier| b.op(Op::Or, &[earlier, bit])));
            }
        }
        result.push(limb);
    }
    result
}

fn multiply(b: &mut Builder, x: &[Value], y: &[Value]) -> Parts {
    let count = x.len();
    let products = |b: &mut Builder, op, factor, length| -> Parts {
        y[..length].iter().map(|&limb| b.op(op, &[factor, limb])).collect()
    };
    let mut sum = products(b, Op::IMul, x[0], count);
    for start in 1..count {
        for (op, factor) in [(Op::UMulHi, x[start - 1]), (Op::IMul, x[start])] {
            let row = products(b, op, factor, count - start);
            let upper = add(b, Op::IAdd, &sum[start..], &row);
            sum[start..].copy_from_slice(&upper);
        }
    }
    sum
}

/// Moves whole limbs by each set bit of `amount / 64`, then the bits between neighbours.
fn shift(b: &mut Builder, op: Op, x: &[Value], amount: Value) -> Parts {
    let count = x.len();
    let amount = resize(b, amount, Type::B32, false);
    let fill = if op == Op::AShr { b.op_imm(Op::AShr, x[count - 1], 63) } else { b.constant(Type::B64, 0) };
    let moved = |limbs: &[Value], distance: usize| -> Parts {
        let source =
            |index: usize| if op == Op::Shl { index.wrapping_sub(distance) } else { index + distance };
        (0..count).map(|index| limbs.get(source(index)).copied().unwrap_or(fill)).collect()
    };
    let mut limbs = Parts::from_slice(x);
    for distance in (0..).map(|bit| 1 << bit).take_while(|&distance| distance < count) {
        let bit = b.op_imm(Op::And, amount, 64 * distance as u64);
        let is_set = Int(32).compare_imm(b, IntCond::Ne, &[bit], 0);
        limbs = select(b, is_set, &moved(&limbs, distance), &limbs);
    }
    // The neighbour goes the other way by 64 - amount, in two steps so that 0 works too.
    let (along, against) = if op == Op::Shl { (Op::Shl, Op::LShr) } else { (Op::LShr, Op::Shl) };
    let rest = b.not(amount);
    let edge = if op == Op::Shl { 0 } else { count - 1 };
    let neighbours = moved(&limbs, 1);
    let shifted = (0..count).map(|index| {
        if index == edge {
            return b.op(op, &[limbs[index], amount]);
        }
        let own = b.op(along, &[limbs[index], amount]);
        let entering = b.op_imm(against, neighbours[index], 1);
        let entering = b.op(against, &[entering, rest]);
        b.op(Op::Or, &[own, entering])
    });
    shifted.collect()
}

fn divide(b: &mut Builder, int: Int, op: Op, x: &[Value], y: &[Value]) -> Parts {
    let wants_quotient = matches!(op, Op::UDiv | Op::SDiv);
    if matches!(op, Op::UDiv | Op::URem) {
        return divide_unsigned(b, wants_quotient, x, y);
    }
    let [x_negative, y_negative] = [x, y].map(|side| int.is_negative(b, side));
    let (x, y) = (int.negate_if(b, x_negative, x), int.negate_if(b, y_negative, y));
    let magnitude = divide_unsigned(b, wants_quotient, &x, &y);
    let negative = if wants_quotient { b.op(Op::Xor, &[x_negative, y_negative]) } else { x_negative };
    int.negate_if(b, negative, &magnitude)
}

/// Restoring division, a bit per trip. The dividend leaves its limbs at the top as the quotient enters below.
fn divide_unsigned(b: &mut Builder, wants_quotient: bool, x: &[Value], y: &[Value]) -> Parts {
    let count = x.len();
    let mut initial = Parts::from_slice(x);
    initial.resize(2 * count, b.constant(Type::B64, 0));
    initial.push(b.u32(64 * count as u32));
    let state = do_while(b, &initial, &mut |b, state| {
        let mut next = super::single(b.op_imm(Op::Shl, state[0], 1));
        let distance = b.u32(63);
        next.extend(
            state[..2 * count].windows(2).map(|pair| b.op(Op::FunnelShr, &[pair[1], pair[0], distance])),
        );
        // The remainder never exceeds the part of the dividend seen so far, so no bit is lost at its top.
        let fits = compare(b, IntCond::Uge, &next[count..], y);
        let reduced = add(b, Op::ISub, &next[count..], y);
        let remainder = select(b, fits, &reduced, &next[count..]);
        next[count..].copy_from_slice(&remainder);
        let digit = resize(b, fits, Type::B64, false);
        next[0] = b.op(Op::Or, &[next[0], digit]);
        let trips_left = b.op_imm(Op::ISub, state[2 * count], 1);
        next.push(trips_left);
        (next, Int(32).compare_imm(b, IntCond::Ne, &[trips_left], 0))
    });
    Parts::from_slice(if wants_quotient { &state[..count] } else { &state[count..2 * count] })
}
