//! Primitives on their way into a stage, and how they are dealt out to its groups.

use std::collections::HashMap;

/// What the shader of one vertex starts from.
#[derive(Debug, Clone, Copy)]
pub(super) enum Input {
    Vertex {
        id: u32,
        instance: u32,
    },
    /// `patch` counts in the group of the hull shader, and `patch_id` in the instance.
    Domain {
        coordinates: [f32; 2],
        patch: u32,
        patch_id: u32,
    },
    /// For the copy shader: where the vertex lies in the GSVS ring, in dwords.
    Emitted(u32),
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Primitive {
    /// Indices of [`Batch::inputs`]. Only the first [`Batch::size`] count.
    pub vertices: [u32; 6],
    pub id: u32,
    /// The instance of the geometry shader.
    pub invocation: u32,
}

impl Primitive {
    pub fn new(corners: &[u32], id: u32) -> Primitive {
        let mut vertices = [0; 6];
        vertices[..corners.len()].copy_from_slice(corners);
        Primitive { vertices, id, invocation: 0 }
    }
}

/// Primitives that may share a group: those of one instance, or of one group of patches.
#[derive(Debug, Clone, Default)]
pub(super) struct Batch {
    pub inputs: Vec<Input>,
    pub primitives: Vec<Primitive>,
    /// The vertices of each primitive.
    pub size: usize,
    pub instance: u32,
    /// After tessellation: where the patches lie in the off-chip ring, in bytes.
    pub off_chip: Option<u32>,
}

/// Which vertices of a primitive may be those of an earlier one in the group.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Reuse {
    None,
    AllBut(usize),
    All,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Limits {
    pub vertices: usize,
    pub primitives: usize,
    pub reuse: Reuse,
}

impl Batch {
    /// `ids` holds `size` vertex ids for each primitive.
    pub fn of_vertices(ids: &[u32], size: usize, instance: u32) -> Batch {
        let mut batch = Batch { size, instance, ..Batch::default() };
        let mut places = HashMap::new();
        let mut place = |&id| {
            *places.entry(id).or_insert_with(|| {
                batch.inputs.push(Input::Vertex { id, instance });
                batch.inputs.len() as u32 - 1
            })
        };
        let places: Vec<u32> = ids.iter().map(&mut place).collect();
        batch.primitives = places.chunks(size).zip(0..).map(|(all, id)| Primitive::new(all, id)).collect();
        batch
    }

    /// How a fault names the group.
    pub fn name(&self) -> [u32; 3] {
        [self.primitives.first().map_or(0, |primitive| primitive.id), self.instance, 0]
    }

    /// Fills one group after another with whole primitives. A group takes at least one.
    pub fn groups(&self, limits: Limits) -> impl Iterator<Item = Batch> {
        let mut rest = &self.primitives[..];
        std::iter::from_fn(move || {
            let (mut sources, mut primitives) = (Vec::new(), Vec::new());
            while let Some(&(mut primitive)) = rest.first().filter(|_| primitives.len() < limits.primitives) {
                let before = sources.len();
                for (corner, vertex) in primitive.vertices[..self.size].iter_mut().enumerate() {
                    let may_reuse = ![Reuse::None, Reuse::AllBut(corner)].contains(&limits.reuse);
                    let known = may_reuse.then(|| sources.iter().rposition(|source| source == vertex));
                    *vertex = known.flatten().unwrap_or_else(|| {
                        sources.push(*vertex);
                        sources.len() - 1
                    }) as u32;
                }
                if sources.len() > limits.vertices && before != 0 {
                    sources.truncate(before);
                    break;
                }
                primitives.push(primitive);
                rest = &rest[1..];
            }
            let inputs = sources.iter().map(|&source| self.inputs[source as usize]).collect();
            (!primitives.is_empty()).then_some(Batch { inputs, primitives, ..*self })
        })
    }

    /// With one primitive for each of these instances of a geometry shader, which follow one another.
    pub fn instanced(&self, invocations: std::ops::Range<u32>) -> Batch {
        let copies =
            |&primitive| invocations.clone().map(move |invocation| Primitive { invocation, ..primitive });
        Batch {
            inputs: self.inputs.clone(),
            primitives: self.primitives.iter().flat_map(copies).collect(),
            ..*self
        }
    }
}
