//! A ray's flags, and what is known of them when compiling.

use wavesmith_ir::{Function, Op, Value};

/// How many operations deep the flags are followed. The optimiser finds the rest.
const MAX_DEPTH: u32 = 4;

bitflags::bitflags! {
    /// SPIR-V's.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct RayFlags: u32 {
        const OPAQUE = 1;
        const NOT_OPAQUE = 1 << 1;
        const FIRST_HIT = 1 << 2;
        const SKIP_CLOSEST_HIT = 1 << 3;
        const CULL_BACK = 1 << 4;
        const CULL_FRONT = 1 << 5;
        const CULL_OPAQUE = 1 << 6;
        const CULL_NOT_OPAQUE = 1 << 7;
        const SKIP_TRIANGLES = 1 << 8;
        const SKIP_BOXES = 1 << 9;
    }
}

/// The default knows nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct KnownRay {
    pub set: RayFlags,
    pub clear: RayFlags,
    /// No triangle becomes a candidate: one that is not culled is committed, opaque or not.
    pub accepts_triangles: bool,
}

impl KnownRay {
    /// What can be seen of the value `flags`.
    pub fn of(func: &Function, flags: Value) -> KnownRay {
        KnownRay::follow(func, flags, MAX_DEPTH)
    }

    fn follow(func: &Function, value: Value, depth: u32) -> KnownRay {
        let (value, new) = (func.resolve(value), |set, clear| KnownRay { set, clear, ..KnownRay::default() });
        if let Some(bits) = func.as_constant(value) {
            let set = RayFlags::from_bits_truncate(bits as u32);
            return new(set, !set);
        }
        let Some(inst) = func.producer(value).filter(|_| depth > 0) else { return KnownRay::default() };
        let (op @ (Op::Or | Op::And | Op::Select), &[.., a, b]) = (func[inst].op, func.args(inst)) else {
            return KnownRay::default();
        };
        let [a, b] = [a, b].map(|operand| KnownRay::follow(func, operand, depth - 1));
        match op {
            Op::Or => new(a.set | b.set, a.clear & b.clear),
            Op::And => new(a.set & b.set, a.clear | b.clear),
            _ => a.either(b),
        }
    }

    /// What holds of both rays.
    pub fn either(self, other: KnownRay) -> KnownRay {
        KnownRay {
            set: self.set & other.set,
            clear: self.clear & other.clear,
            accepts_triangles: self.accepts_triangles && other.accepts_triangles,
        }
    }

    /// The ray behaves as if it had `flags` too.
    pub fn with(self, flags: RayFlags) -> KnownRay {
        KnownRay { set: self.set | flags, clear: self.clear - flags, ..self }
    }

    /// Whether the ray has any of `flags`, if that is known.
    pub fn has(self, flags: RayFlags) -> Option<bool> {
        let is_set = self.set.intersects(flags);
        (is_set || self.clear.contains(flags)).then_some(is_set)
    }
}
