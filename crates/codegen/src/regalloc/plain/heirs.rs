//! Chains plain values that follow one another without a gap, so that regalloc2 sees each chain as one value.
//!
//! The result of a multiply-add goes on as its addend, which gives it a short encoding. Any other result takes over
//! from a source that dies, which only saves time: regalloc2's work grows with the number of values.

use cranelift_entity::EntityRef;

use super::{Context, Leftover};
use crate::mir::Value;

/// A chain that only saves time spans at most this many points. A longer one is hard to fit between tuples.
const LONGEST: u32 = 32;

#[derive(Clone, Copy, Default)]
struct Link {
    /// The first value of its chain, if it is being allocated.
    founder: Option<Value>,
    is_argument: bool,
    /// Its chain lies within one block, and touches no edge.
    is_inner: bool,
    has_heir: bool,
}

#[derive(Default)]
pub(super) struct Heirs {
    links: Vec<Link>,
}

impl Heirs {
    /// `pending` is in order of definition.
    pub fn find(&mut self, cx: &Context, pending: &[Leftover]) {
        let (liveness, links) = (cx.liveness, &mut self.links);
        links.clear();
        links.resize(cx.func.classes.len(), Link::default());
        liveness.phis.iter().filter_map(|phi| phi.arg).for_each(|arg| links[arg.index()].is_argument = true);
        let (mut accumulations, mut uses) = (liveness.accumulations.iter().peekable(), &liveness.uses[..]);
        for &Leftover { value, .. } in pending {
            let (life, is_argument) = (liveness.life(value), links[value.index()].is_argument);
            let (start, block_start) = (life.home.start, cx.graph.span(life.node).start);
            let is_inner = life.is_local() && !is_argument && start != block_start;
            let born = |value: Value| liveness.life(value).home.start;
            while accumulations.next_if(|it| born(it.result) < start).is_some() {}
            uses = &uses[uses.iter().take_while(|it| it.point() + 1 < start).count()..];

            // Sharing must not cost a copy on an edge.
            let addend =
                accumulations.next_if(|it| it.result == value).map(|it| it.addend).filter(|addend| {
                    links[addend.index()]
                        .founder
                        .is_some_and(|founder| !is_argument || born(founder) <= block_start)
                });
            let dying_source = || {
                let mut sources = uses.iter().take_while(|it| it.point() < start).map(|it| it.value);
                sources.find(|&source| {
                    let link = links[source.index()];
                    link.is_inner
                        && !link.has_heir
                        && liveness.life(source).home.end == start
                        && link.founder.is_some_and(|founder| life.home.end - born(founder) <= LONGEST)
                })
            };
            let before =
                addend.or_else(|| is_inner.then(dying_source)?).filter(|_| liveness.hull(value).len() > 1);
            links[value.index()] = match before.map(|before| &mut links[before.index()]) {
                Some(link) => {
                    link.has_heir = true;
                    Link { is_argument, is_inner: is_inner && link.is_inner, has_heir: false, ..*link }
                }
                None => Link { founder: Some(value), is_argument, is_inner, has_heir: false },
            };
        }
    }

    /// The first of the chain that `value` is in.
    pub fn founder(&self, value: Value) -> Value {
        self.links[value.index()].founder.unwrap_or(value)
    }

    /// Whether the uses of a later value in its chain cover all of its life.
    pub fn is_covered(&self, value: Value) -> bool {
        let link = self.links[value.index()];
        link.is_inner && link.has_heir
    }
}
