//! Image instructions.

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::{ImageAccess, ImageFlags, ImageKind};
use wavesmith_ir::{Convention, Type};
use wavesmith_isa::{Dim, Feature, ModifierFlags, Modifiers};

use super::Selector;
use super::emit::{Args, Dwords};
use super::memory::order_flags;
use crate::analysis::legality::image_variant;
use crate::dag::Node;
use crate::mir::{Arg, Class, InstFlags};

impl Selector<'_> {
    pub(super) fn image_access(&mut self, node: Node, access: ImageAccess) -> Dwords {
        let (dag, target) = (self.dag, self.func.target);
        let (descriptors, rest) =
            dag.args(node).split_at(ImageAccess::DESCRIPTOR_DWORDS + access.sampler_dwords());
        let (values, addresses) = rest.split_at(access.data_operands());
        if access.variant.contains(ImageFlags::FAULT_STATUS) {
            self.require_fault_status();
        }
        let mut transfer = self.transfer(node, values);
        let (mut address, a16, g16) = self.image_address(access, addresses);
        let is_d16 = transfer.ty == Type::B16;
        if is_d16 {
            transfer.data = self.halves_as_data(values);
            if target.has_feature(Feature::StoreD16Bug) {
                // The wave must have a VGPR for each channel. They leave the operand once they are allocated.
                transfer.data.resize(values.len(), Arg::Undef);
            }
        }
        let image = image_variant(access, transfer.ty, g16 && target.has_feature(Feature::G16));
        let is_encodable = (a16 || g16) <= target.has_feature(Feature::A16)
            && (a16 == g16
                || target.has_feature(Feature::G16)
                || !access.variant.contains(ImageFlags::GRADIENTS))
            && !(is_d16 && access.kind == ImageKind::Gather && target.has_feature(Feature::Gather4D16Bug))
            && is_d16 <= target.has_feature(Feature::D16);
        let Some((image, opcode)) =
            image.and_then(|image| Some((image, image.opcode()?))).filter(|_| is_encodable)
        else {
            self.refuse(&format!("such image {}", access.kind));
            let result = self.new_tuple(Class::Vgpr, transfer.result_dwords);
            return self.deliver(node, &result);
        };

        let mut modifiers = Modifiers { dim: Dim::ALL[access.dim as usize], ..Modifiers::default() };
        modifiers.dmask =
            if transfer.atomic.is_some() { (1 << transfer.data.len()) - 1 } else { access.channels };
        let scope = transfer.atomic_scope(access.scope);
        modifiers.cache = target.with_llvm_policy(
            self.cache_policy(transfer.kind, access.flags, scope),
            transfer.kind,
            access.policy,
        );
        modifiers.cache.glc |= transfer.must_evict(target, true);
        let counts_texels = if image.has_sampler() {
            access.variant.contains(ImageFlags::UNNORMALIZED)
        } else {
            target.marks_unsampled_images()
        };
        for (flag, is_set) in [
            (ModifierFlags::UNORM, counts_texels),
            (ModifierFlags::A16, a16),
            (ModifierFlags::D16, is_d16),
            (ModifierFlags::TFE, access.variant.contains(ImageFlags::FAULT_STATUS)),
            (ModifierFlags::LWE, access.variant.contains(ImageFlags::LOD_STATUS)),
        ] {
            modifiers.flags.set(flag, is_set);
        }
        if modifiers.has(ModifierFlags::LWE) && !image.has_sampler() && !target.marks_unsampled_images() {
            self.refuse("level-of-detail status without a sampler");
        }
        let result_dwords = match transfer.result_dwords {
            dwords if dwords == 0 || transfer.atomic.is_some() => dwords,
            _ => target.image_data_dwords(image, &modifiers).into(),
        };
        let result = self.new_tuple(Class::Vgpr, result_dwords);
        // A texel that is not resident is not written, so with a status the results start as zeros.
        let zeros: Args = result.iter().map(|_| Arg::Const(0)).collect();
        let (descriptor, sampler) = descriptors.split_at(ImageAccess::DESCRIPTOR_DWORDS);
        let ([descriptor, sampler], sampler_offset) = self.image_descriptors(descriptor, sampler);
        let separate = usize::from(target.max_image_address_operands(image));
        if address.len() <= separate {
            address.iter_mut().for_each(|arg| *arg = self.shared_vgpr(*arg));
        }
        let sources: [&[Arg]; 5] = [&descriptor, &sampler, &transfer.data, &address, &zeros];
        let mut inst =
            self.func.new_inst(opcode, &[&result], &sources[..4 + usize::from(access.has_status())]);
        if address.len() <= separate || target.has_feature(Feature::PartialNsa) {
            inst.loose_addresses = (address.len().min(separate) - 1) as u8;
        }
        inst.sampler_offset = sampler_offset;
        inst.flags = order_flags(access.flags, scope.is_some());
        inst.flags.set(InstFlags::TIED, access.has_status());
        inst.flags.set(InstFlags::DIVERGENT_OPERAND, dag.any_divergent(descriptors));
        inst.flags.set(InstFlags::NEEDS_WQM, image.needs_quad() && dag.convention == Convention::Pixel);
        self.push(inst.with_modifiers(modifiers));
        self.complete_volatile(transfer.kind, access.flags);
        if is_d16 {
            self.deliver_halves(node, &result, access.data_results())
        } else {
            self.deliver(node, &result)
        }
    }

    /// The address registers, and whether the coordinates and the gradients are 16 bits wide.
    fn image_address(&mut self, access: ImageAccess, addresses: &[Node]) -> (Args, bool, bool) {
        let variant = if access.kind == ImageKind::Size { ImageFlags::empty() } else { access.variant };
        let leading = (variant & (ImageFlags::OFFSET | ImageFlags::BIAS | ImageFlags::COMPARE))
            .bits()
            .count_ones() as usize;
        let per_axis = if variant.contains(ImageFlags::GRADIENTS) { access.dim.gradients() } else { 0 };
        let (gradients, coordinates) = addresses[leading..].split_at(2 * per_axis);
        let dag = self.dag;
        let is_narrow = |group: &[Node]| group.first().is_some_and(|&first| dag.ty(first) == Type::B16);
        let mut address = self.tuple(&addresses[..leading]);
        for group in [&gradients[..per_axis], &gradients[per_axis..], coordinates] {
            address.extend(if is_narrow(group) { self.pack_pairs(group) } else { self.tuple(group) });
        }
        (address, is_narrow(coordinates), is_narrow(gradients))
    }
}
