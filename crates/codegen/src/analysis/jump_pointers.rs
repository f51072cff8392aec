//! A forest in which any ancestor is a logarithmic number of steps away (Myers, "An Applicative Random-Access
//! Stack").

#[derive(Clone, Copy)]
pub(crate) struct Ancestors {
    /// A root is its own parent.
    pub parent: u32,
    /// The parent, or the `far` of the parent's `far`.
    pub far: u32,
    depth: u32,
}

/// Nodes are numbered as they are added.
#[derive(Default)]
pub(crate) struct JumpPointers(Vec<Ancestors>);

impl JumpPointers {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn get(&self, node: u32) -> Option<Ancestors> {
        self.0.get(node as usize).copied()
    }

    pub fn push(&mut self, parent: Option<u32>) -> Ancestors {
        let node = self.0.len() as u32;
        let ancestors = parent.map_or(Ancestors { parent: node, far: node, depth: 0 }, |parent| {
            let first = self.0[parent as usize];
            let second = self.0[first.far as usize];
            let is_even = first.depth - second.depth == second.depth - self.0[second.far as usize].depth;
            Ancestors { parent, far: if is_even { second.far } else { parent }, depth: first.depth + 1 }
        });
        self.0.push(ancestors);
        ancestors
    }
}
