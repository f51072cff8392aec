//! The rules for arithmetic that has more than one way, in the order in which they are tried.
//!
//! A rule emits its instructions and gives their result, or emits nothing and gives `None`. The first that gives a
//! result wins. So scalar rules stand before vector ones, and those that cover several nodes before the tables.

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::{Op, Type};
use wavesmith_isa::{Modifiers, Opcode};

use super::Selector;
use super::emit::Dwords;
use crate::dag::Node;

/// A `match` that goes on to the next arm if a rule gives `None`.
macro_rules! first_rule {
    ($op:expr; $($ops:pat $(if $guard:expr)? => $rule:expr,)*) => {
        match $op {
            $($ops if $($guard &&)? let Some(result) = $rule => Some(result),)*
            _ => None,
        }
    };
}

impl Selector<'_> {
    pub(super) fn by_rule(&mut self, node: Node, op: Op) -> Option<Dwords> {
        use Op::*;
        let from = self.dag.ty(*self.dag.args(node).first()?);
        let (uniform, dword, wide) = (!self.dag.is_divergent(node), from == Type::B32, from == Type::B64);
        first_rule! { op;
            UBitField | SBitField | And | LShr | AShr if uniform => self.scalar_bit_field(node),
            FunnelShr if uniform                                 => self.scalar_funnel_shift(node),
            UMul24 if uniform                                    => self.scalar_24_bit_product(node),
            Xor if uniform                                       => self.scalar_not(node, from),
            And | Or if uniform                                  => self.scalar_with_inverted(node, op, from),
            IAdd if uniform                                      => self.scalar_shift_add(node),
            _ if uniform                                         => self.scalar_integer(node, op, from),
            // It also saves the extraction of the byte, so it goes before the scalar conversion.
            UToF if dword                                        => self.byte_to_float(node),
            _ if uniform                                         => self.scalar_float(node, op),

            UBitField | SBitField | And | LShr | AShr            => self.vector_bit_field(node),
            And | Or | Xor if dword                              => self.by_truth_table(node),
            Or | Xor if dword                                    => self.bit_select(node, op),
            UMin | UMax | SMin | SMax | FMin if dword            => self.median(node, op),
            IAdd if dword                                        => self.accumulate(node),
            And if dword                                         => self.and_with_inverted(node),
            IMul if dword                                        => self.product_by_shift_add(node),
            IAdd | Shl | Or | Xor if dword                       => self.three_operand(node, op),
            UMin | UMax | SMin | SMax | FMin | FMax if !wide     => self.three_operand(node, op),
            FMinimum | FMaximum if !wide                         => self.strict_extremum(node, op),
            FMul                                                 => self.with_output_modifier(node),
            FMul | Fma | FAdd | FSub                             => self.mixed_precision(node, op, Opcode::VFmaMixF32, false),
            FConvert if dword                                    => self.narrowed_arithmetic(node),
            _                                                    => self.vector_integer(node, op, from),
            _                                                    => self.vector(node, Modifiers::default()),
        }
    }
}
