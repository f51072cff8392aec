//! Min-heaps of numbers that meld in logarithmic time (leftist heaps), all in one arena.

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Heap(u32);

impl Heap {
    const EMPTY: Heap = Heap(0);
}

#[derive(Clone, Copy, Default)]
struct Node {
    least: usize,
    /// The length of the path down the right side, which is the shortest.
    rank: u32,
    left: Heap,
    right: Heap,
}

pub(super) struct Heaps(Vec<Node>);

impl Heaps {
    pub fn new() -> Heaps {
        Heaps(vec![Node::default()])
    }

    fn node(&self, heap: Heap) -> Node {
        self.0[heap.0 as usize]
    }

    /// Neither heap may be used again.
    pub fn meld(&mut self, a: Heap, b: Heap) -> Heap {
        if a == Heap::EMPTY || b == Heap::EMPTY {
            return Heap(a.0 | b.0);
        }
        let (top, other) = if self.node(a).least <= self.node(b).least { (a, b) } else { (b, a) };
        let Node { least, left, right, .. } = self.node(top);
        let rest = self.meld(right, other);
        let (left, right) =
            if self.node(left).rank >= self.node(rest).rank { (left, rest) } else { (rest, left) };
        self.0[top.0 as usize] = Node { least, rank: self.node(right).rank + 1, left, right };
        top
    }

    pub fn push(&mut self, heap: &mut Heap, number: usize) {
        self.0.push(Node { least: number, rank: 1, ..Node::default() });
        *heap = self.meld(*heap, Heap(self.0.len() as u32 - 1));
    }

    /// Removes every copy of the least number.
    pub fn pop(&mut self, heap: &mut Heap) -> Option<usize> {
        let least = (*heap != Heap::EMPTY).then(|| self.node(*heap).least)?;
        while *heap != Heap::EMPTY && self.node(*heap).least == least {
            *heap = self.meld(self.node(*heap).left, self.node(*heap).right);
        }
        Some(least)
    }
}
