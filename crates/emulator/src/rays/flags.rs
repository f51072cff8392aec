//! The flags in the top bits of a pointer, and what they cull.

const SHIFT: u32 = 54;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Flags: u16 {
        const OPAQUE = 1 << 0;
        const NOT_OPAQUE = 1 << 1;
        const BOTH_FACES = 1 << 2;
        const FLIP_FACES = 1 << 3;
        const CULL_BACK = 1 << 4;
        const CULL_FRONT = 1 << 5;
        const CULL_OPAQUE = 1 << 6;
        const CULL_NOT_OPAQUE = 1 << 7;
        const SKIP_TRIANGLES = 1 << 8;
        const SKIP_PROCEDURAL = 1 << 9;
    }
}

impl Flags {
    pub fn of(pointer: u64) -> Flags {
        Flags::from_bits_retain((pointer >> SHIFT) as u16)
    }

    pub fn strip(pointer: u64) -> u64 {
        pointer & ((1 << SHIFT) - 1)
    }

    /// An instance's pointer, for a ray with these flags. The ray's opacity overrides the instance's.
    pub fn enter(self, pointer: u64) -> u64 {
        let (opacity, mut own) = (Flags::OPAQUE | Flags::NOT_OPAQUE, Flags::of(pointer));
        if self.intersects(opacity) {
            own -= opacity;
        }
        Flags::strip(pointer) & !7 | u64::from((own | self).bits()) << SHIFT
    }

    pub fn is_opaque(self, geometry: bool) -> bool {
        self.contains(Flags::OPAQUE) || (geometry && !self.contains(Flags::NOT_OPAQUE))
    }

    pub fn culls_opacity(self, is_opaque: bool) -> bool {
        self.contains(if is_opaque { Flags::CULL_OPAQUE } else { Flags::CULL_NOT_OPAQUE })
    }

    pub fn culls_face(self, is_front: bool) -> bool {
        !self.contains(Flags::BOTH_FACES)
            && self.contains(if is_front { Flags::CULL_FRONT } else { Flags::CULL_BACK })
    }

    /// From bit 0, `contents` says that all below a box is opaque, not opaque, triangles, or procedural.
    pub fn culls_box(self, contents: u32) -> bool {
        let [opaque, not_opaque, triangles, procedural] = [0, 1, 2, 3].map(|bit| contents >> bit & 1 != 0);
        let is_all = |own, forced, opposite| (own || self.contains(forced)) && !self.contains(opposite);
        (is_all(opaque, Flags::OPAQUE, Flags::NOT_OPAQUE) && self.culls_opacity(true))
            || (is_all(not_opaque, Flags::NOT_OPAQUE, Flags::OPAQUE) && self.culls_opacity(false))
            || (triangles && self.contains(Flags::SKIP_TRIANGLES))
            || (procedural && self.contains(Flags::SKIP_PROCEDURAL))
    }
}
