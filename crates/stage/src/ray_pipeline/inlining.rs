//! Decides which stages are inlined into their callers, and which are called by address.
//!
//! The binding table may lead a call to any shader of a stage, so a stage is inlined as a whole or not at all.

use wavesmith_ir::op::StageOp;
use wavesmith_ir::shader::ShaderStage::{
    self, AnyHit, Callable, ClosestHit, Intersection, Miss, RayGeneration,
};
use wavesmith_ir::{Attributes, Denormals, Function, Inst};

use super::trace::FLAGS;
use super::{ByStage, ORDER};
use crate::part::Part;
use crate::rays::{KnownRay, RayFlags};

/// Each is a test that the lanes of the others pass.
const MAX_SHADERS: usize = 32;
/// In instructions of the IR: all shaders of a stage with what they inline, and what further copies of them may add.
const MAX_SIZE: usize = 40_000;
const MAX_GROWTH: usize = 8_000;
const TRAVERSAL_SIZE: usize = 400;

/// The float modes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Modes([Denormals; 2], [bool; 2]);

impl Modes {
    /// Those in which shaders call each other.
    const OF_CALLS: Modes = Modes(Attributes::DENORMALS_AT_HANDLES, [false; 2]);

    fn of(func: &Function) -> Modes {
        let it = &func.attributes;
        Modes([it.f32_denormals, it.f16_f64_denormals], [it.f32_toward_zero, it.f16_f64_toward_zero])
    }

    pub fn apply(self, attributes: &mut Attributes) {
        [attributes.f32_denormals, attributes.f16_f64_denormals] = self.0;
        [attributes.f32_toward_zero, attributes.f16_f64_toward_zero] = self.1;
    }
}

/// The stages that an operation may call.
fn callees(func: &Function, inst: Inst, op: StageOp) -> &'static [ShaderStage] {
    let skips_closest =
        || KnownRay::of(func, func.args(inst)[FLAGS]).set.contains(RayFlags::SKIP_CLOSEST_HIT);
    match op {
        StageOp::Trace if skips_closest() => &[AnyHit, Intersection, Miss],
        StageOp::Trace => &[AnyHit, Intersection, Miss, ClosestHit],
        StageOp::ExecuteCallable => &[Callable],
        StageOp::ReportHit => &[AnyHit],
        _ => &[],
    }
}

struct Summary {
    stage: ShaderStage,
    modes: Modes,
    size: usize,
    /// How many of its instructions may call each stage.
    calls: ByStage<usize>,
}

/// Which stages are inlined, and the modes of the entry point. `wish` is the description's.
pub fn choose(parts: &[Part], funcs: &[Function], wish: Option<bool>) -> (ByStage<bool>, Modes) {
    if wish == Some(false) {
        return (ByStage::default(), Modes::OF_CALLS);
    }
    let summaries = Vec::from_iter(parts.iter().zip(funcs).map(|(part, func)| {
        let (mut calls, mut size) = (ByStage::<usize>::default(), func.inst_count());
        for &(inst, op) in &part.needs.operations {
            callees(func, inst, op).iter().for_each(|&stage| calls[stage] += 1);
            size += if op == StageOp::Trace { TRAVERSAL_SIZE } else { 0 };
        }
        Summary { stage: part.interface.stage, modes: Modes::of(func), size, calls }
    }));
    let own = summaries[0].modes;
    match in_modes(&summaries, own, wish.is_some()) {
        inlined if own == Modes::OF_CALLS || summaries.iter().all(|it| inlined[it.stage]) => (inlined, own),
        _ => (in_modes(&summaries, Modes::OF_CALLS, wish.is_some()), Modes::OF_CALLS),
    }
}

/// For an entry point with these modes.
fn in_modes(all: &[Summary], modes: Modes, at_any_size: bool) -> ByStage<bool> {
    let (mut inlined, mut sizes) = (ByStage::<bool>::default(), ByStage::<usize>::default());
    for (position, stage) in ORDER.into_iter().enumerate() {
        let own = || all.iter().filter(move |it| it.stage == stage);
        let callers = || all.iter().filter(move |it| it.calls[stage] > 0);
        // A shader is lowered after those that it inlines, so this also rules out recursion.
        let is_called_early = callers().any(|it| ORDER[..=position].contains(&it.stage));
        let with_callees = |it: &Summary| {
            ORDER.iter().fold(it.size, |size, &callee| {
                size.saturating_add(it.calls[callee].saturating_mul(sizes[callee]))
            })
        };
        let size = own().map(with_callees).fold(0, usize::saturating_add);
        let copies: usize = callers().map(|it| it.calls[stage]).sum();
        let is_small = own().count() <= MAX_SHADERS
            && (size <= MAX_SIZE || stage == RayGeneration && own().count() == 1)
            && size.saturating_mul(copies.saturating_sub(1)) <= MAX_GROWTH;
        inlined[stage] = !is_called_early
            && (is_small || at_any_size)
            && own().chain(callers()).all(|it| it.modes == modes);
        sizes[stage] = if inlined[stage] { size } else { 0 };
    }
    inlined
}
