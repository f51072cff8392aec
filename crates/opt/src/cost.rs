//! Rough sizes of operations, in machine instructions.

use wavesmith_ir::{Flags, Function, Inst, Op, Type};

/// Finding the callee, passing on the launch values and returning.
const CALL: usize = 8;

/// Whether `inst` usually folds into its users, or only names a register.
pub fn is_free(func: &Function, inst: Inst) -> bool {
    use Op::*;
    match func[inst].op {
        FNeg | FAbs | Trunc | High | Concat | System(_) | SlotAddr(_) => true,
        PtrAdd => func.as_constant(func.args(inst)[1]).is_some(),
        _ => false,
    }
}

pub fn cost(func: &Function, inst: Inst) -> usize {
    use Op::*;
    if is_free(func, inst) {
        return 0;
    }
    let (data, args) = (&func[inst], func.args(inst));
    let is_wide = args.first().is_some_and(|&arg| func.ty(arg) == Type::B64);
    let narrow = match data.op {
        UDiv | SDiv | URem | SRem if func.as_constant(args[1]).is_some() => 4,
        UDiv | SDiv | URem | SRem | FRem => 20,
        FDiv | Sqrt | Exp | Exp2 | Exp10 | Log | Log2 | Log10 if !data.flags.contains(Flags::APPROXIMATE) => {
            10
        }
        FDiv | Sqrt | Exp | Exp2 | Exp10 | Log | Log2 | Log10 => 2,
        Rcp | Rsq | NativeSqrt | NativeExp2 | NativeLog2 | SinTurns | CosTurns => 2,
        Load(_) | Store(_) | LoadTransposed(_) | LoadColumns(_) => return 1,
        ToBFloat => 7,
        Call(_) | CallIndirect(_) => return CALL + args.len() + func.results(inst).len(),
        _ => 1,
    };
    if is_wide { 2 * narrow } else { narrow }
}
