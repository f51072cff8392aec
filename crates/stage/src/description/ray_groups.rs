//! The groups of a ray-tracing pipeline.

described! {
    /// The shaders that one handle stands for, each by its index among those of the pipeline.
    #[derive(Copy)]
    pub enum RayGroup {
        /// A ray generation, miss or callable shader.
        General(u32),
        /// For triangles.
        Triangles {
            /// A closest-hit shader.
            closest_hit: Option<u32>,
            /// An any-hit shader.
            any_hit: Option<u32>,
        },
        /// For boxes.
        Procedural {
            /// An intersection shader.
            intersection: u32,
            /// A closest-hit shader.
            closest_hit: Option<u32>,
            /// An any-hit shader.
            any_hit: Option<u32>,
        },
    }
}

impl RayGroup {
    /// The same group where `count` more shaders come before its own.
    #[doc(hidden)]
    pub fn moved(self, count: u32) -> RayGroup {
        let [closest_hit, any_hit, _] = self.shaders().map(|shader| Some(shader? + count));
        match self {
            RayGroup::General(shader) => RayGroup::General(shader + count),
            RayGroup::Triangles { .. } => RayGroup::Triangles { closest_hit, any_hit },
            RayGroup::Procedural { intersection, .. } => {
                RayGroup::Procedural { intersection: intersection + count, closest_hit, any_hit }
            }
        }
    }

    /// In the order of a handle: the general or closest-hit shader, the any-hit shader and the intersection shader.
    pub fn shaders(self) -> [Option<u32>; 3] {
        match self {
            RayGroup::General(shader) => [Some(shader), None, None],
            RayGroup::Triangles { closest_hit, any_hit } => [closest_hit, any_hit, None],
            RayGroup::Procedural { intersection, closest_hit, any_hit } => {
                [closest_hit, any_hit, Some(intersection)]
            }
        }
    }
}
