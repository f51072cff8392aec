//! Descriptors as operands. One that differs by lane and comes straight from a table is given as its address, so that
//! the loop over its values compares two dwords and loads it on the scalar unit. One that has constants is put together
//! once for its users.

use wavesmith_ir::Op;
use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::Space;
use wavesmith_isa::Opcode;

use super::Selector;
use super::emit::Args;
use crate::dag::{Kind, Node};
use crate::mir::{Arg, Block, Class, Function, InstFlags, Test};

/// How far a sampler may lie after its image, if the target's scalar loads reach that.
const FURTHEST_SAMPLER: u64 = 1 << 12;

/// How many descriptors with constants are kept for reuse.
const DESCRIPTORS_KEPT: usize = 8;

/// A descriptor with constants, in SGPRs of its own.
pub(super) struct Assembled {
    parts: Args,
    clears_stride: bool,
    copies: Args,
    home: Block,
    /// The accesses that are still to come, at most.
    users_left: u32,
}

/// Where the first dword of a descriptor is loaded from.
#[derive(Clone, Copy)]
struct Entry {
    address: Node,
    base: Node,
    offset: u64,
}

impl Selector<'_> {
    fn table_entry(&self, dwords: &[Node]) -> Option<Entry> {
        let dag = self.dag;
        let place = |dword: Node| {
            let Kind::Part(index) = dag[dword].kind else { return None };
            let load = dag.arg(dword, 0);
            let Op::Load(access) = dag.op_of(load)? else { return None };
            let address = dag.arg(load, 0);
            let (base, offset) = dag.matching_imm(address, Op::IAdd).unwrap_or((address, 0));
            let is_table = access.space == Space::Constant && access.is_plain() && access.align() >= 4;
            is_table.then_some((Entry { address, base, offset }, 4 * u64::from(index)))
        };
        let (first, 0) = place(*dwords.first().filter(|&&first| dag.is_divergent(first))?)? else {
            return None;
        };
        let follows = |(&dword, distance): (&Node, u64)| {
            place(dword).is_some_and(|(entry, inside)| {
                entry.base == first.base
                    && entry.offset.wrapping_add(inside) == first.offset.wrapping_add(distance)
            })
        };
        let is_whole = dwords.iter().zip((0..).step_by(4)).all(follows);
        (is_whole && self.in_vgpr(first.address)).then_some(first)
    }

    /// The block that computes `dword`.
    fn origin(&self, dword: Node) -> Block {
        match self.dag[dword].kind {
            Kind::Op(Op::Trunc | Op::High) => self.origin(self.dag.arg(dword, 0)),
            Kind::Const(_) | Kind::Undef => Function::ENTRY,
            _ if self.dag.launch_values.contains(&dword) => Function::ENTRY,
            _ => self.dag[dword].block,
        }
    }

    fn assembled(&mut self, dwords: &[Node]) -> Args {
        let users = dwords.iter().map(|&dword| self.dag[dword].uses).min().unwrap_or(0);
        self.assemble(self.tuple(dwords), dwords, users, false)
    }

    /// The descriptor with these `parts`, which come from `sources`, for at most so many `users`. If it
    /// `clears_stride`, its base has more than 48 bits, and the others are dropped.
    pub(super) fn assemble(
        &mut self,
        parts: Args,
        sources: &[Node],
        users: u32,
        clears_stride: bool,
    ) -> Args {
        let is_scalar =
            |&arg: &Arg| matches!(arg, Arg::Const(_)) || self.func.class_of(arg) == Some(Class::Sgpr);
        if !parts.iter().any(|part| matches!(part, Arg::Const(_))) || !parts.iter().all(is_scalar) {
            return parts;
        }
        // Where its last part is computed it serves all its users. That pays if it leaves a loop.
        let origin = sources.iter().map(|&source| self.origin(source)).max().unwrap_or(Function::ENTRY);
        let leaves_loop = self.func[origin].loop_depth < self.func[self.block].loop_depth
            && !(clears_stride && self.func[origin].test == Test::Scc);
        let serves = |it: &&mut Assembled| {
            (&it.parts, it.clears_stride) == (&parts, clears_stride)
                && (it.home == self.block || it.home == origin)
        };
        if let Some(known) = self.descriptors.iter_mut().find(serves) {
            known.users_left = known.users_left.saturating_sub(1);
            return known.copies.clone();
        }
        let (home, mut copies) = (if leaves_loop { origin } else { self.block }, Args::new());
        // One that has served its last user hands on its constants, and so most likely its registers.
        let is_spent = |it: &Assembled| {
            it.users_left == 0 && it.home == home && home == self.block && it.parts.len() == parts.len()
        };
        let spent = self.descriptors.iter().position(is_spent).map(|index| self.descriptors.remove(index));
        for (index, &part) in parts.iter().enumerate() {
            if let Some(spent) = spent.as_ref().filter(|it| it.parts[index] == part && part.value().is_none())
            {
                copies.push(spent.copies[index]);
                continue;
            }
            let (copy, mut inst) = self.func.copy_to(Class::Sgpr, part);
            inst.flags.set(InstFlags::KEPT_COPY, part.value().is_some());
            if clears_stride && index == 1 {
                inst =
                    self.func.new_inst(Opcode::SAndB32, &[&[copy.into()]], &[&[part], &[Arg::Const(0xffff)]]);
                self.scc = None;
            }
            let code = if home == self.block { &mut self.code } else { &mut self.func[home].insts };
            code.push(inst.at(self.loc));
            copies.push(copy.into());
        }
        let users_left = users.saturating_sub(1);
        self.descriptors.truncate(DESCRIPTORS_KEPT - 1);
        self.descriptors
            .insert(0, Assembled { parts, clears_stride, copies: copies.clone(), home, users_left });
        copies
    }

    /// The operand for a buffer's descriptor.
    pub(super) fn descriptor(&mut self, dwords: &[Node]) -> Args {
        let Some(entry) = self.table_entry(dwords) else { return self.assembled(dwords) };
        self.place(entry.address).iter().map(|&half| self.vgpr(half)).collect()
    }

    /// The operands for an image and its sampler, and how far a sampler that shares the image's address lies after it.
    pub(super) fn image_descriptors(&mut self, image: &[Node], sampler: &[Node]) -> ([Args; 2], u16) {
        let first = self.descriptor(image);
        let Some(entry) = self.table_entry(image) else { return ([first, self.descriptor(sampler)], 0) };
        let reach = self.func.target.offset_range(wavesmith_isa::Space::Scalar);
        let beside = self.table_entry(sampler).filter(|other| other.base == entry.base);
        match beside
            .map(|other| other.offset.wrapping_sub(entry.offset))
            .filter(|&gap| gap < FURTHEST_SAMPLER && reach.contains(&(gap as i32)))
        {
            Some(gap) => ([first.clone(), first], gap as u16),
            None => ([first, self.tuple(sampler)], 0),
        }
    }
}
