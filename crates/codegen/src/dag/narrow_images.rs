//! Gives image instructions 16-bit data and addresses, where they would be converted to or from that width.

use cranelift_entity::EntityRef;
use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::{ImageAccess, ImageFlags, ImageKind};
use wavesmith_ir::{Flags, Op, Type, fold};
use wavesmith_isa::Feature;

use super::walk::Visit;
use super::{Dag, Kind, Node};

impl Dag {
    /// For each node, how many of its users narrow it to a half with any rounding.
    pub(super) fn count_narrowings(&self) -> Vec<u32> {
        let mut counts = vec![0; self.node_count()];
        for &node in self.order.iter().filter(|&&node| self.is_live(node) && self.ty(node) == Type::B16) {
            if self[node].kind == Kind::Op(Op::FConvert) && self[node].flags.contains(Flags::RELAXED) {
                counts[self.arg(node, 0).index()] += 1;
            }
        }
        counts
    }

    /// The half that equals the single with these bits.
    pub fn as_half(&self, bits: u64) -> Option<u64> {
        let value = fold::float_value(Type::B32, bits);
        let half = fold::float_bits(Type::B16, value);
        (fold::float_value(Type::B16, half) == value && fold::keeps_denormals(Type::B16, &self.attributes))
            .then_some(half)
    }

    /// The half that a single was converted from, or that equals it.
    pub(super) fn exact_half(&mut self, single: Node) -> Option<Node> {
        if self.ty(single) != Type::B32 || !fold::keeps_denormals(Type::B16, &self.attributes) {
            return None;
        }
        if let Some(bits) = self.as_constant(single) {
            return self.as_half(bits).map(|half| self.constant(Type::B16, half));
        }
        self.matching(single, Op::FConvert).map(|[half]| half).filter(|&half| self.ty(half) == Type::B16)
    }

    /// Likewise for a coordinate in texels. One that is negative is outside the image at either width.
    fn exact_short(&mut self, word: Node) -> Option<Node> {
        let field = |dag: &Dag, index| dag.as_constant(dag.arg(word, index));
        match (self[word].kind, self.args(word)) {
            (Kind::Const(bits @ 0..0x8000), _) => Some(self.constant(Type::B16, bits)),
            (Kind::Op(Op::ZExt | Op::SExt), &[short]) if self.ty(short) == Type::B16 => Some(short),
            // What algebra makes of those after a truncation.
            (Kind::Op(Op::SBitField), &[wide, ..])
                if (field(self, 1), field(self, 2)) == (Some(0), Some(16)) =>
            {
                Some(self.resize(wide, Type::B16, false))
            }
            (Kind::Op(Op::And), _) if field(self, 1) == Some(0xffff) => {
                Some(self.resize(word, Type::B16, false))
            }
            (Kind::Op(Op::LShr | Op::AShr), _) if field(self, 1) == Some(16) => {
                Some(self.resize(word, Type::B16, false))
            }
            _ => None,
        }
    }

    /// Narrows all of `values`, or none. Constants alone gain nothing.
    fn narrow_all(&mut self, values: &mut [Node], narrow: fn(&mut Dag, Node) -> Option<Node>) -> bool {
        let halves: Option<super::walk::Nodes> = values.iter().map(|&value| narrow(self, value)).collect();
        let halves = halves.filter(|halves| halves.iter().any(|&half| self.as_constant(half).is_none()));
        halves.map(|halves| values.copy_from_slice(&halves)).is_some()
    }

    fn narrow_addresses(&mut self, access: ImageAccess, addresses: &mut [Node]) -> bool {
        let (target, variant) = (self.target, access.variant);
        if !target.has_feature(Feature::A16) || matches!(access.kind, ImageKind::Size | ImageKind::Atomic) {
            return false;
        }
        let leading =
            (variant & (ImageFlags::OFFSET | ImageFlags::BIAS | ImageFlags::COMPARE)).iter().count();
        let gradients = if variant.contains(ImageFlags::GRADIENTS) { 2 * access.dim.gradients() } else { 0 };
        let (gradients, coordinates) = addresses[leading..].split_at_mut(gradients);
        if !gradients.is_empty() && !target.has_feature(Feature::G16) {
            return false;
        }
        let narrow = if access.sampler_dwords() > 0 { Dag::exact_half } else { Dag::exact_short };
        // The bias would have to be as narrow as the coordinates.
        self.narrow_all(gradients, Dag::exact_half)
            | (!variant.contains(ImageFlags::BIAS) && self.narrow_all(coordinates, narrow))
    }

    fn wants_halves(&self, read: Node, access: ImageAccess, narrowings: &[u32]) -> bool {
        let mut parts = (0..self[read].parts.into()).map(|index| self.part(read, index));
        let is_possible = match access.kind {
            ImageKind::Gather => !self.target.has_feature(Feature::Gather4D16Bug),
            kind => matches!(kind, ImageKind::Sample | ImageKind::Load),
        };
        is_possible
            && !access.has_status()
            && fold::keeps_denormals(Type::B16, &self.attributes)
            && parts.all(|part| self.ty(part) == Type::B32 && narrowings[part.index()] == self[part].uses)
    }

    pub(super) fn narrow_image(
        &mut self,
        node: Node,
        op: Op,
        access: ImageAccess,
        narrowings: &[u32],
    ) -> Visit {
        let mut args = self.operands(node);
        let rest = &mut args[ImageAccess::DESCRIPTOR_DWORDS + access.sampler_dwords()..];
        let (data, addresses) = rest.split_at_mut(access.data_operands());
        let converts = access.variant.contains(ImageFlags::FLOATS)
            && self.target.has_feature(Feature::D16)
            && !self.target.has_feature(Feature::UnpackedD16);
        let mut is_changed = self.narrow_addresses(access, addresses);
        if matches!(op, Op::ImageWrite(_)) {
            is_changed |=
                converts && access.kind == ImageKind::Store && self.narrow_all(data, Dag::exact_half);
            return is_changed.then(|| self.push(op, self.ty(node), self[node].flags, &args)).into();
        }
        let gives_halves = converts && self.wants_halves(node, access, narrowings);
        if !is_changed && !gives_halves {
            return Visit::Kept;
        }
        let parts: super::walk::Nodes =
            (0..self[node].parts.into()).map(|index| self.part(node, index)).collect();
        let types: smallvec::SmallVec<[Type; 5]> =
            parts.iter().map(|&part| if gives_halves { Type::B16 } else { self.ty(part) }).collect();
        let read = self.push_parts(op, &args, types);
        for (index, old) in parts.into_iter().enumerate() {
            let new = self.part(read, index);
            // Each user undoes this conversion.
            let new = if gives_halves { self.typed(Op::FConvert, Type::B32, &[new]) } else { new };
            self.replace(old, new);
        }
        Visit::Removed
    }
}
