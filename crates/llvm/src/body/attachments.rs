//! The metadata after an instruction, which refines the IR that the instruction has just become.

use cranelift_entity::EntityRef;
use wavesmith_ir::op::{AtomicOp, MemFlags, Spaces};
use wavesmith_ir::{Denormals, Flags, Inst, InstData, Op, Type};

use super::Translator;
use crate::error::Result;
use crate::syntax::ignored::Ignorable;
use crate::syntax::metadata::{Attachment, Item, Node};

/// LLVM's number for private memory.
const PRIVATE_SPACE: i64 = 5;

impl Translator<'_, '_> {
    /// `first` is the number of instructions that the function had before this one.
    #[inline]
    pub(super) fn attachments(&mut self, attachments: &[Attachment], first: usize) -> Result<()> {
        let (mut is_coarse_grained, mut ignores_denormals) = (false, false);
        for &Attachment { name, node, at } in attachments {
            match name {
                "dbg" if let Some(locations) = &mut self.context.debug_locations => {
                    locations.push((self.at, node))
                }
                "invariant.load" => self.add_memory_flags(first, MemFlags::INVARIANT),
                "nontemporal" => self.add_memory_flags(first, MemFlags::NON_TEMPORAL),
                "noalias.addrspace" if self.excludes_private(node)? => {
                    self.add_memory_flags(first, MemFlags::NOT_PRIVATE);
                }
                "llvm.loop" if self.settles_unrolling(node)? => self.b.func.attributes.rolled_loops = true,
                "fpmath" => self.relax(first, node)?,
                "mmra" => self.narrow_fence(first, node)?,
                "amdgpu.no.remote.memory" => self.add_memory_flags(first, MemFlags::NOT_REMOTE),
                "amdgpu.no.fine.grained.memory" => is_coarse_grained = true,
                "amdgpu.ignore.denormal.mode" => ignores_denormals = true,
                _ => Ignorable::Attachment.check(name, at)?,
            }
        }
        if is_coarse_grained {
            // The caches serve atomics on coarse-grained memory, wherever it is.
            self.add_memory_flags(first, MemFlags::NOT_REMOTE);
            self.allow_native_atomic(first, ignores_denormals);
        }
        Ok(())
    }

    fn edit(&mut self, first: usize, edit: impl Fn(&mut InstData)) {
        for index in first..self.b.func.inst_count() {
            edit(&mut self.b.func[Inst::new(index)]);
        }
    }

    fn add_memory_flags(&mut self, first: usize, flags: MemFlags) {
        self.edit(first, |inst| match &mut inst.op {
            Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) => access.flags |= flags,
            Op::BufferLoad(buffer) | Op::BufferStore(buffer) | Op::BufferAtomic(_, buffer) => {
                buffer.flags |= flags
            }
            Op::LoadToLds(load) => load.flags |= flags,
            _ => {}
        });
    }

    /// The hardware's 32-bit add flushes denormals, which the function must allow too.
    fn allow_native_atomic(&mut self, first: usize, ignores_denormals: bool) {
        let func = &*self.b.func;
        let adds_floats = (first..func.inst_count()).map(Inst::new).any(|inst| {
            matches!(func[inst].op, Op::Atomic(AtomicOp::FAdd, _) | Op::BufferAtomic(AtomicOp::FAdd, _))
                && func.ty(func.result(inst)) == Type::B32
        });
        if !adds_floats || ignores_denormals || func.attributes.f32_denormals == Denormals::Flush {
            self.add_memory_flags(first, MemFlags::NATIVE_FLOAT);
        }
    }

    /// The node lists half-open ranges of address spaces.
    fn excludes_private(&self, node: Node) -> Result<bool> {
        Ok(self.context.outline.tuple(node)?.chunks(2).any(|range| {
            matches!(*range, [Item::Integer(start), Item::Integer(end)] if (start..end).contains(&PRIVATE_SPACE))
        }))
    }

    /// The node lists itself, places in the source, and hints. LLVM leaves these hints on what it has unrolled.
    fn settles_unrolling(&self, node: Node) -> Result<bool> {
        let outline = self.context.outline;
        for item in outline.tuple(node)? {
            if let Item::Node(hint) = item
                && hint != node
                && outline.node_kind(hint).is_empty()
                && let Some(Item::String(name)) = outline.tuple(hint)?.first()
                && matches!(&**name, "llvm.loop.unroll.disable" | "llvm.loop.unroll.count")
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn relax(&mut self, first: usize, node: Node) -> Result<()> {
        if let [Item::Float(ulps)] = self.context.outline.tuple(node)?[..] {
            self.edit(first, |inst| match inst.op {
                Op::FDiv if ulps >= 2.5 => inst.flags |= Flags::RELAXED,
                Op::Sqrt if ulps >= 2.0 => inst.flags |= Flags::RELAXED,
                _ => {}
            });
        }
        Ok(())
    }

    /// The node is a tag, or a list of tags, which may name the memories that a fence orders.
    fn narrow_fence(&mut self, first: usize, node: Node) -> Result<()> {
        let outline = self.context.outline;
        let tagged = |tag: &[Item]| match tag {
            [Item::String(key), Item::String(memory)]
                if key == "amdgpu-synchronize-as" || key == "amdgpu-as" =>
            {
                match &**memory {
                    "global" => Spaces::GLOBAL,
                    "local" => Spaces::LDS,
                    _ => Spaces::GLOBAL | Spaces::LDS,
                }
            }
            _ => Spaces::empty(),
        };
        let items = outline.tuple(node)?;
        let mut spaces = tagged(&items);
        for item in &items {
            if let Item::Node(tag) = *item {
                spaces |= tagged(&outline.tuple(tag)?);
            }
        }
        self.edit(first, |inst| match &mut inst.op {
            Op::Fence(fence) if !spaces.is_empty() => fence.spaces = spaces,
            _ => {}
        });
        Ok(())
    }
}
