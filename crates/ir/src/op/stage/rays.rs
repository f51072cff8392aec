//! The steps of a ray's search through an acceleration structure.

use crate::{Type, named_enum, record};

/// The private memory that holds a ray's state.
pub const RAY_BYTES: u32 = 192;

named_enum! {
    pub enum RayAction {
        /// Takes the structure's address (2), flags, mask, origin (3), least distance, direction (3) and greatest distance.
        Start = "start",
        /// Gives a `Bool`: whether it has stopped at a candidate, which is a box or a triangle that is not opaque.
        Proceed = "proceed",
        /// Commits the candidate, a triangle.
        Confirm = "confirm",
        /// Takes a distance. Commits the candidate, a box, if that is within the ray's range.
        Generate = "generate",
        Terminate = "terminate",
        /// Gives the dwords of a field.
        Read = "read",
    }
}

named_enum! {
    /// From `Kind` on they are of the candidate or of the committed hit. Booleans are 0 or 1, and matrices go by columns.
    pub enum RayField {
        Flags = "flags",
        Mask = "mask",
        TMin = "t_min",
        Origin = "origin",
        Direction = "direction",
        /// A candidate is a triangle (0) or a box (1). A hit is none (0), a triangle (1) or generated (2).
        Kind = "kind",
        /// While nothing is committed, the ray's greatest distance.
        T = "t",
        Barycentrics = "barycentrics",
        FrontFace = "front_face",
        /// It is a box, and opaque.
        Opaque = "opaque",
        PrimitiveIndex = "primitive_index",
        GeometryIndex = "geometry_index",
        InstanceId = "instance_id",
        CustomIndex = "custom_index",
        /// The instance's offset into the shader binding table.
        RecordOffset = "record_offset",
        ObjectOrigin = "object_origin",
        ObjectDirection = "object_direction",
        ObjectToWorld = "object_to_world",
        WorldToObject = "world_to_object",
        Positions = "positions",
        /// This and the next are handles, from which another function can find the rest.
        Instance = "instance",
        Primitive = "primitive",
    }
}

impl RayField {
    pub fn dwords(self) -> usize {
        use RayField::*;
        match self {
            Barycentrics | Instance | Primitive => 2,
            Origin | Direction | ObjectOrigin | ObjectDirection => 3,
            Positions => 9,
            ObjectToWorld | WorldToObject => 12,
            _ => 1,
        }
    }
}

record! {
    /// The first operand is the address of the ray's state, in a slot.
    pub struct RayOp {
        action: RayAction,
        field: RayField,
        committed: bool,
    }
}

impl RayOp {
    pub fn new(action: RayAction) -> RayOp {
        RayOp { action, ..RayOp::default() }
    }

    pub fn read(field: RayField, committed: bool) -> RayOp {
        RayOp { action: RayAction::Read, field, committed }
    }

    pub fn operands(self) -> usize {
        match self.action {
            RayAction::Start => 13,
            RayAction::Generate => 2,
            _ => 1,
        }
    }

    pub fn results(self) -> &'static [Type] {
        match self.action {
            RayAction::Proceed => &[Type::Bool],
            RayAction::Read => &[Type::B32; 12][..self.field.dwords()],
            _ => &[],
        }
    }
}
