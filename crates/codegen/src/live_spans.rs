//! Finds the blocks at whose end a value is live, by a walk back from its uses to its definition.
//!
//! Many values that live across many blocks would make that quadratic. So once the walks have been long, each
//! block gets a *shortcut* to an earlier one, if a value that is live at its start is live in exactly the blocks
//! between. Shortcuts chain, and a `Ladder` crosses a chain in few steps.

use std::ops::Range;

use crate::ladder::Ladder;

/// Shortcuts are made when the walks have taken this many steps for each node.
const STEPS_BEFORE_SHORTCUTS: usize = 16;
/// The search for one node's shortcut gives up after this many steps for each of its edges.
const SEARCH_STEPS: usize = 64;

/// Nodes are numbered in layout order, so only the edges that close loops go back.
pub(crate) trait Predecessors {
    fn node_count(&self) -> u32;
    fn predecessors_of(&self, node: u32) -> impl Iterator<Item = u32>;
}

/// The last walks that found their value live at the start and at the end of a node.
#[derive(Clone, Copy, Default)]
struct Marks {
    at_start: u32,
    at_end: u32,
}

#[derive(Default)]
pub(crate) struct LiveSpans {
    marks: Vec<Marks>,
    walk: u32,
    steps: usize,
    pending: Vec<u32>,
    spans: Vec<Range<u32>>,
    shortcuts: Ladder,
}

impl LiveSpans {
    pub fn start(&mut self, graph: &impl Predecessors) {
        self.marks.clear();
        self.marks.resize(graph.node_count() as usize, Marks::default());
        self.shortcuts.clear();
        (self.walk, self.steps) = (0, 0);
    }

    /// The nodes at whose end a value of node `home` is live, in order and with no two spans touching.
    pub fn find(
        &mut self,
        graph: &impl Predecessors,
        home: u32,
        uses: impl Iterator<Item = u32>,
    ) -> &[Range<u32>] {
        if self.steps > STEPS_BEFORE_SHORTCUTS * self.marks.len() && self.shortcuts.get(0).is_none() {
            self.make_shortcuts(graph);
        }
        self.walk(graph, home, uses, usize::MAX);
        &self.spans
    }

    /// Gives the lowest node that it met, or `home` if that is lower. Gives up when `steps` reaches `limit`.
    fn walk(
        &mut self,
        graph: &impl Predecessors,
        home: u32,
        uses: impl Iterator<Item = u32>,
        limit: usize,
    ) -> Option<u32> {
        self.walk += 1;
        self.spans.clear();
        self.pending.clear();
        uses.for_each(|node| self.enter(node, home));
        let mut lowest = home;
        while let Some(node) = self.pending.pop() {
            let shortcut = self.shortcuts.get(node).filter(|it| (home..node).contains(&it.parent));
            if let Some(shortcut) = shortcut {
                self.cover(if shortcut.far >= home { shortcut.far } else { shortcut.parent }..node, home);
            } else {
                for before in graph.predecessors_of(node) {
                    if before < home {
                        lowest = lowest.min(before);
                    } else if std::mem::replace(&mut self.marks[before as usize].at_end, self.walk) != self.walk {
                        self.cover(before..before + 1, home);
                    }
                }
            }
            if self.steps >= limit {
                return None;
            }
        }
        self.spans.sort_unstable_by_key(|span| span.start);
        self.spans.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            kept.end = if touches { kept.end.max(next.end) } else { kept.end };
            touches
        });
        Some(lowest)
    }

    fn enter(&mut self, node: u32, home: u32) {
        if node > home && std::mem::replace(&mut self.marks[node as usize].at_start, self.walk) != self.walk {
            self.pending.push(node);
        }
    }

    fn cover(&mut self, span: Range<u32>, home: u32) {
        self.steps += 1;
        self.enter(span.start, home);
        match self.spans.last_mut() {
            Some(last) if last.start == span.end => last.start = span.start,
            _ => self.spans.push(span),
        }
    }

    fn make_shortcuts(&mut self, graph: &impl Predecessors) {
        let mut headers = vec![None; self.marks.len()];
        for node in 0..graph.node_count() {
            let latches = graph.predecessors_of(node).filter(|&from| from >= node);
            latches.for_each(|latch| headers[latch as usize] = Some(node));
        }
        for node in 0..graph.node_count() {
            let shortcut = self.search(graph, node, &headers);
            self.shortcuts.push(shortcut);
        }
    }

    /// Tries ever earlier homes, until the walk from `node` passes none and leaves no gap.
    fn search(&mut self, graph: &impl Predecessors, node: u32, headers: &[Option<u32>]) -> Option<u32> {
        let limit = self.steps + SEARCH_STEPS * graph.predecessors_of(node).count();
        let mut home = graph.predecessors_of(node).min()?;
        loop {
            let lowest = self.walk(graph, home, std::iter::once(node), limit)?;
            let (first, last) = (self.spans.first()?, self.spans.last()?);
            if last.end > node {
                return None;
            } else if lowest < home {
                home = lowest;
            } else if *first == (home..node) {
                return Some(home);
            } else {
                // A gap closes if it ends with a latch, and the whole loop is taken in.
                let gap_end = if last.end < node { node } else { last.start };
                let header = headers[gap_end as usize - 1].filter(|&header| header <= home)?;
                home = header.checked_sub(1)?;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    impl Predecessors for Vec<Vec<u32>> {
        fn node_count(&self) -> u32 {
            self.len() as u32
        }

        fn predecessors_of(&self, node: u32) -> impl Iterator<Item = u32> {
            self[node as usize].iter().copied()
        }
    }

    fn random_graph(rng: &mut Rng, nodes: u32) -> Vec<Vec<u32>> {
        let mut graph = vec![Vec::new(); nodes as usize];
        for node in 1..nodes {
            let earlier = |rng: &mut Rng| node - rng.u32(1..=node.min(4));
            graph[node as usize].push(if rng.u32(..8) == 0 { earlier(rng) } else { node - 1 });
            match rng.u32(..8) {
                0 | 1 => graph[node as usize].push(earlier(rng)),
                2 => graph[earlier(rng) as usize].push(node),
                _ => {}
            }
        }
        graph
    }

    #[test]
    fn shortcuts_change_no_result() {
        let mut rng = Rng::with_seed(1);
        let (mut plain, mut quick) = (LiveSpans::default(), LiveSpans::default());
        let (mut plain_steps, mut quick_steps) = (0, 0);
        for _ in 0..200 {
            let graph = random_graph(&mut rng, 100);
            quick.start(&graph);
            quick.make_shortcuts(&graph);
            quick.steps = 0;
            for _ in 0..50 {
                let (home, uses) = (rng.u32(..100), [rng.u32(..100), rng.u32(..100)]);
                plain.start(&graph);
                let expected = plain.find(&graph, home, uses.into_iter());
                assert_eq!(quick.find(&graph, home, uses.into_iter()), expected);
                plain_steps += plain.steps;
            }
            quick_steps += quick.steps;
        }
        assert!(2 * quick_steps < plain_steps, "{quick_steps} steps against {plain_steps}");
    }
}
