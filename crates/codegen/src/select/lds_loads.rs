//! Loads that go straight to LDS, at the address in m0.

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::{BufferAccess, LdsLoad};
use wavesmith_isa::{AccessKind, ModifierFlags, Modifiers};

use super::Selector;
use super::emit::{Args, Dwords};
use crate::analysis::legality::lds_load_opcode;
use crate::dag::Node;
use crate::mir::InstFlags;

impl Selector<'_> {
    /// The immediate offset stays 0, since it would move both addresses.
    pub(super) fn load_to_lds(&mut self, node: Node, load: LdsLoad) -> Dwords {
        let (dag, target) = (self.dag, self.func.target);
        let (Some(opcode), Some((&base, address))) =
            (lds_load_opcode(target, load), dag.args(node).split_last())
        else {
            self.refuse("such a load into LDS");
            return Dwords::NONE;
        };
        let policy = self.cache_policy(AccessKind::Load, load.flags, None);
        let cache = target.with_llvm_policy(policy, AccessKind::Load, load.policy);
        let (mut flags, mut is_divergent) = (ModifierFlags::LDS, false);
        let inst = if let [.., index, offset, scalar_offset] = *address {
            let descriptor = self.descriptor(&address[..4]);
            let mut vector = Args::new();
            let has_offset = dag.as_constant(address[BufferAccess::OFFSET]) != Some(0);
            for (is_given, part, flag) in
                [(load.indexed, index, ModifierFlags::IDXEN), (has_offset, offset, ModifierFlags::OFFEN)]
            {
                vector.extend(is_given.then(|| self.place(part)[0]));
                flags.set(flag, is_given);
            }
            is_divergent = dag.any_divergent(&address[..4]) || dag.is_divergent(scalar_offset);
            let scalar = self.place(scalar_offset);
            self.func.new_inst(opcode, &[&[]], &[&descriptor, &vector, &scalar])
        } else {
            let [vector, scalar] = self.whole_global_address(address[0]);
            self.func.new_inst(opcode, &[&[]], &[&vector, &scalar])
        };
        self.set_m0(self.place(base));
        let mut inst = inst
            .with_modifiers(Modifiers { cache, flags, ..Modifiers::default() })
            .with_flags(InstFlags::ORDERED);
        inst.flags.set(InstFlags::DIVERGENT_OPERAND, is_divergent);
        self.push(inst);
        self.complete_volatile(AccessKind::Load, load.flags);
        Dwords::NONE
    }
}
