//! Rays: the search through an acceleration structure, as IR.
//!
//! A ray's state is a slot, which the optimiser turns into values unless it is indexed. Each operation on it is
//! expanded in place, with only the code that the flags known so far need; flags that the optimiser finds later fold
//! away the rest. `docs/rays.md` has the format of the structure, and `format` all that the code knows of it.

mod climb;
mod flags;
mod format;
mod hits;
mod leaves;
mod paths;
mod queries;
mod search;
mod stack;
mod state;

use wavesmith_ir::op::stage::{RAY_BYTES, RayAction, RayOp};
use wavesmith_ir::{Builder, Op, SlotData, Type, Value};
use wavesmith_isa::{Feature, Target};

pub use self::flags::{KnownRay, RayFlags};
pub use self::format::{of_instance, positions, to_object};
use self::paths::Walker;
pub use self::queries::lower_queries;
pub use self::stack::Stack;
use crate::lowering::Values;
use crate::{Error, Result};

/// Refuses `what` on a processor without the instructions for rays.
pub fn require(target: Target, what: &str) -> Result<()> {
    match target.has_feature(Feature::Rays) {
        true => Ok(()),
        false => {
            Err(Error::Unsupported(format!("{} has no {what}: rays need gfx10.3 or later", target.name())))
        }
    }
}

/// The address of the state of a new ray.
pub fn new_ray(code: &mut Builder) -> Value {
    let slot = code.func.slots.push(SlotData { size: RAY_BYTES, align: 4 });
    code.typed(Op::SlotAddr(slot), Type::B32, &[])
}

/// How a ray is traced. It must be the same for all operations on that ray.
#[derive(Clone, Copy)]
pub struct Traversal {
    pub target: Target,
    /// No other ray may use it from this one's start to its last `Proceed`.
    pub stack: Stack,
    pub known: KnownRay,
}

impl Traversal {
    /// Appends `op`, and gives its results. `Proceed` ends the current block, and leaves `code` in a new one.
    pub fn emit(&self, code: &mut Builder, op: RayOp, args: &[Value]) -> Values {
        let mut walker = Walker::new(code, *self, args[0]);
        match op.action {
            RayAction::Read => return walker.read(op.field, op.committed),
            RayAction::Proceed => return Values::from_slice(&[walker.proceed()]),
            RayAction::Start => walker.start(&args[1..]),
            RayAction::Confirm => walker.confirm(),
            RayAction::Generate => walker.generate(args[1]),
            RayAction::Terminate => walker.terminate(),
        }
        Values::new()
    }
}
