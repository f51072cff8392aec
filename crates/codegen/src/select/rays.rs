//! Tests of rays, and their stack. `mir/rays.rs` has the layout of the operands.

use wavesmith_ir::Type;
use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::{BvhStack, RayForm, RayTest, StackForm};
use wavesmith_isa::{Feature, ModifierFlags, Modifiers, Opcode};

use super::Selector;
use super::emit::Dwords;
use super::memory::order_flags;
use crate::dag::Node;
use crate::mir::{Class, InstFlags};

impl Selector<'_> {
    pub(super) fn intersect_ray(&mut self, node: Node, test: RayTest) -> Dwords {
        let (dag, target) = (self.dag, self.func.target);
        let opcode = match test.form {
            RayForm::Bvh => Opcode::ImageBvhIntersectRay,
            RayForm::Bvh64 => Opcode::ImageBvh64IntersectRay,
            RayForm::Dual => Opcode::ImageBvhDualIntersectRay,
            RayForm::Bvh8 => Opcode::ImageBvh8IntersectRay,
        };
        if !target.has_feature(Feature::Rays) {
            self.refuse("instructions for ray tracing");
        }
        let (descriptor, ray) = dag.args(node).split_at(RayTest::DESCRIPTOR_DWORDS);
        let (wide, halves) = ray.split_at(ray.iter().take_while(|&&it| dag.ty(it) != Type::B16).count());
        let (mut addresses, mut modifiers) = (self.tuple(wide), Modifiers::default());
        if !halves.is_empty() {
            addresses.extend(self.pack_pairs(&target.ray_halves().map(|index| halves[index])));
            modifiers.flags = ModifierFlags::A16;
        }
        let (scalars, result) =
            (self.descriptor(descriptor), self.new_tuple(Class::Vgpr, test.form.results()));
        let mut inst = self.func.new_inst(opcode, &[&result], &[&scalars, &[], &[], &addresses]);
        inst.flags = order_flags(test.flags, false);
        inst.flags.set(InstFlags::DIVERGENT_OPERAND, dag.any_divergent(descriptor));
        self.push(inst.with_modifiers(modifiers));
        self.deliver(node, &result)
    }

    pub(super) fn bvh_stack(&mut self, node: Node, stack: BvhStack) -> Dwords {
        let opcode = match stack.form {
            StackForm::Push4Pop1 => Opcode::DsBvhStackRtnB32,
            StackForm::Push8Pop1 => Opcode::DsBvhStackPush8Pop1RtnB32,
            StackForm::Push8Pop2 => Opcode::DsBvhStackPush8Pop2RtnB64,
        };
        let (args, result) =
            (self.tuple(self.dag.args(node)), self.new_tuple(Class::Vgpr, stack.form.popped() + 1));
        let (popped, word) = result.split_at(stack.form.popped());
        let inst = self.func.new_inst(opcode, &[popped, word], &[&args[..1], &args[1..2], &args[2..]]);
        self.push(inst.with_modifiers(Modifiers::offset(stack.offset.into())));
        self.deliver(node, &result)
    }
}
