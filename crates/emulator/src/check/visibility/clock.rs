//! Vector clocks over all the waves of a launch. Copies share their nodes, so a join costs only what differs.

use std::rc::Rc;

use crate::check::queue::Queue;

const FANOUT_BITS: u32 = 3;
const FANOUT: usize = 1 << FANOUT_BITS;

/// The queues that writes go through. An atomic with a result is in that of the loads.
const QUEUES: [Queue; 3] = [Queue::Load, Queue::Store, Queue::Lds];

/// A number of one wave's events in each queue that holds writes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Counts([u32; QUEUES.len()]);

impl Counts {
    pub fn new(count: impl Fn(Queue) -> u32) -> Counts {
        Counts(QUEUES.map(count))
    }

    pub fn of(self, queue: Queue) -> u32 {
        QUEUES.iter().position(|&it| it == queue).map_or(0, |index| self.0[index])
    }

    pub fn max(self, other: Counts) -> Counts {
        Counts(std::array::from_fn(|index| self.0[index].max(other.0[index])))
    }
}

#[derive(Debug, Clone)]
enum Node {
    Leaf([Counts; FANOUT]),
    Inner([Link; FANOUT]),
}

type Link = Option<Rc<Node>>;

/// Counts for each wave, by its serial number.
#[derive(Debug, Clone, Default)]
pub(super) struct Clock {
    root: Link,
    /// The levels above the leaves.
    height: u32,
    /// The digits above those levels, which all its waves share. So a workgroup's clock is shallow.
    prefix: u32,
}

fn digit(wave: u32, level: u32) -> usize {
    (wave >> (FANOUT_BITS * level)) as usize % FANOUT
}

impl Clock {
    pub fn get(&self, wave: u32) -> Counts {
        let (mut link, mut level) = (&self.root, self.height);
        while let Some(node) = link.as_deref().filter(|_| self.spans(wave)) {
            match node {
                Node::Leaf(counts) => return counts[digit(wave, 0)],
                Node::Inner(links) => (link, level) = (&links[digit(wave, level)], level - 1),
            }
        }
        Counts::default()
    }

    /// Makes the counts of `wave` at least `counts`.
    pub fn raise(&mut self, wave: u32, counts: Counts) {
        let old = self.get(wave);
        if old.max(counts) == old {
            return;
        }
        if self.root.is_none() {
            (self.height, self.prefix) = (0, wave >> FANOUT_BITS);
        }
        while !self.spans(wave) {
            self.grow();
        }
        let mut link = &mut self.root;
        for level in (0..=self.height).rev() {
            let empty =
                || if level == 0 { Node::Leaf(Default::default()) } else { Node::Inner(Default::default()) };
            match Rc::make_mut(link.get_or_insert_with(|| Rc::new(empty()))) {
                Node::Leaf(all) => return all[digit(wave, 0)] = old.max(counts),
                Node::Inner(links) => link = &mut links[digit(wave, level)],
            }
        }
    }

    pub fn join(&mut self, other: &Clock) {
        if other.root.is_none() {
            return;
        }
        if self.root.is_none() {
            return self.clone_from(other);
        }
        let mut other = other.clone();
        while (self.height, self.prefix) != (other.height, other.prefix) {
            if self.height < other.height { self.grow() } else { other.grow() }
        }
        self.root = join(&self.root, &other.root).link(&self.root, &other.root);
    }

    fn spans(&self, wave: u32) -> bool {
        wave.unbounded_shr(FANOUT_BITS * (self.height + 1)) == self.prefix
    }

    fn grow(&mut self) {
        let mut links: [Link; FANOUT] = Default::default();
        links[digit(self.prefix, 0)] = self.root.take();
        self.root = Some(Rc::new(Node::Inner(links)));
        (self.height, self.prefix) = (self.height + 1, self.prefix >> FANOUT_BITS);
    }
}

/// The join of two subtrees.
enum Joined {
    Either,
    First,
    Second,
    New(Rc<Node>),
}

impl Joined {
    /// Where both will do it takes the second, so that equal subtrees come to be shared.
    fn link(self, first: &Link, second: &Link) -> Link {
        match self {
            Joined::First => first.clone(),
            Joined::Either | Joined::Second => second.clone(),
            Joined::New(node) => Some(node),
        }
    }

    fn choose(is_first: bool, is_second: bool, new: impl FnOnce() -> Node) -> Joined {
        match (is_first, is_second) {
            (true, true) => Joined::Either,
            (true, false) => Joined::First,
            (false, true) => Joined::Second,
            (false, false) => Joined::New(Rc::new(new())),
        }
    }
}

#[inline]
fn join(first: &Link, second: &Link) -> Joined {
    match (first, second) {
        (Some(first), Some(second)) if !Rc::ptr_eq(first, second) => join_nodes(first, second),
        (Some(_), None) => Joined::First,
        (None, Some(_)) => Joined::Second,
        _ => Joined::Either,
    }
}

fn join_nodes(first: &Node, second: &Node) -> Joined {
    match (first, second) {
        (Node::Leaf(first), Node::Leaf(second)) => {
            let counts = std::array::from_fn(|index| first[index].max(second[index]));
            Joined::choose(counts == *first, counts == *second, || Node::Leaf(counts))
        }
        (Node::Inner(first), Node::Inner(second)) => {
            let parts: [Joined; FANOUT] = std::array::from_fn(|index| join(&first[index], &second[index]));
            let is_first = parts.iter().all(|part| matches!(part, Joined::Either | Joined::First));
            let is_second = parts.iter().all(|part| matches!(part, Joined::Either | Joined::Second));
            Joined::choose(is_first, is_second, || {
                let mut index = 0;
                Node::Inner(parts.map(|part| {
                    index += 1;
                    part.link(&first[index - 1], &second[index - 1])
                }))
            })
        }
        _ => unreachable!("both have the same height"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_join_takes_the_greater_counts_and_leaves_copies_alone() {
        let waves = [0, 7, 8, 100, 70_000, u32::MAX];
        let (mut first, mut second) = (Clock::default(), Clock::default());
        waves[..4].iter().for_each(|&wave| first.raise(wave, Counts([5, 1, 0])));
        waves[2..].iter().for_each(|&wave| second.raise(wave, Counts([2, 3, 0])));
        let mut late = Clock::default();
        late.raise(70_001, Counts([0, 0, 9]));
        assert_eq!([1, 70_001].map(|wave| late.get(wave).0[2]), [0, 9]);
        second.join(&late);
        assert_eq!([70_000, 70_001].map(|wave| second.get(wave).0), [[2, 3, 0], [0, 0, 9]]);
        let copy = first.clone();
        first.join(&second);
        let expected = [[5, 1, 0], [5, 1, 0], [5, 3, 0], [5, 3, 0], [2, 3, 0], [2, 3, 0]];
        assert_eq!(waves.map(|wave| first.get(wave).0), expected);
        assert_eq!([8, 9, 70_000].map(|wave| copy.get(wave).0), [[5, 1, 0], [0; 3], [0; 3]]);
    }
}
