//! Atomic instructions and barriers. Each is a relaxed operation between the fences that its semantics ask for.

use spirv::{MemorySemantics, Op};
use wavesmith_ir::op::{
    Access, AtomicOp, BufferAccess, Fence, MemFlags, Ordering, Scope, Space, Spaces, StageOp,
};
use wavesmith_ir::shader::ShaderStage;
use wavesmith_ir::{Op as Ir, Type, Value};

use super::memory::{Field, Hints, Route};
use super::pointer::{Base, Pointer};
use crate::binary::Instruction;
use crate::code::Scalars;
use crate::error::{Result, invalid, known_bits, name_of, require, unsupported};
use crate::module::types::{Class, Kind, TypeId};
use crate::reader::Reader;

const GLOBAL_MEMORY: MemorySemantics = MemorySemantics::UNIFORM_MEMORY
    .union(MemorySemantics::IMAGE_MEMORY)
    .union(MemorySemantics::CROSS_WORKGROUP_MEMORY);

/// What an atomic instruction does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    Load,
    Store,
    Update(AtomicOp),
}

pub(super) fn action(op: Op) -> Option<Action> {
    Some(Action::Update(match op {
        Op::AtomicLoad => return Some(Action::Load),
        Op::AtomicExchange => AtomicOp::Swap,
        Op::AtomicCompareExchange => AtomicOp::CompareSwap,
        Op::AtomicIAdd | Op::AtomicIIncrement => AtomicOp::Add,
        Op::AtomicISub | Op::AtomicIDecrement => AtomicOp::Sub,
        Op::AtomicSMin => AtomicOp::SMin,
        Op::AtomicUMin => AtomicOp::UMin,
        Op::AtomicSMax => AtomicOp::SMax,
        Op::AtomicUMax => AtomicOp::UMax,
        Op::AtomicAnd => AtomicOp::And,
        Op::AtomicOr => AtomicOp::Or,
        Op::AtomicXor => AtomicOp::Xor,
        Op::AtomicFAddEXT => AtomicOp::FAdd,
        Op::AtomicFMinEXT => AtomicOp::FMin,
        Op::AtomicFMaxEXT => AtomicOp::FMax,
        _ => return None,
    }))
}

impl Action {
    /// Vulkan's atomics synchronise only within the device, so the hardware's own always do.
    pub(super) fn flags(self) -> MemFlags {
        match self {
            Action::Load | Action::Store => MemFlags::COHERENT,
            Action::Update(AtomicOp::FAdd | AtomicOp::FMin | AtomicOp::FMax) => MemFlags::NATIVE_FLOAT,
            Action::Update(_) => MemFlags::NOT_REMOTE,
        }
    }
}

fn ordering(semantics: MemorySemantics) -> Ordering {
    let both = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::SEQUENTIALLY_CONSISTENT;
    let has = |one| semantics.intersects(both | one);
    match (has(MemorySemantics::ACQUIRE), has(MemorySemantics::RELEASE)) {
        (true, true) => Ordering::AcqRel,
        (true, false) => Ordering::Acquire,
        (false, true) => Ordering::Release,
        (false, false) => Ordering::Relaxed,
    }
}

impl Reader<'_> {
    fn scope(&mut self, id: u32) -> Result<Scope> {
        let number = self.small_constant(id)?;
        Ok(match spirv::Scope::from_u32(number) {
            // A shader runs in the lane that calls it.
            Some(spirv::Scope::Invocation | spirv::Scope::ShaderCallKHR) => Scope::Lane,
            Some(spirv::Scope::Subgroup) => Scope::Wave,
            Some(spirv::Scope::Workgroup) => Scope::Workgroup,
            Some(spirv::Scope::Device | spirv::Scope::QueueFamily) => Scope::Agent,
            Some(spirv::Scope::CrossDevice) => Scope::System,
            _ => return unsupported(format_args!("the scope {}", name_of(number, spirv::Scope::from_u32))),
        })
    }

    /// Reads a scope and memory semantics.
    fn semantics(&mut self, scope: u32, semantics: u32) -> Result<Fence> {
        let semantics = MemorySemantics::from_bits_retain(self.small_constant(semantics)?);
        known_bits!(MemorySemantics, semantics.bits(), MemorySemantics::all())?;
        let shared = match self.interface.stage {
            ShaderStage::Compute => MemorySemantics::WORKGROUP_MEMORY,
            ShaderStage::TessellationControl => MemorySemantics::OUTPUT_MEMORY,
            ShaderStage::Task | ShaderStage::Mesh => {
                MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::OUTPUT_MEMORY
            }
            _ => MemorySemantics::empty(),
        };
        let mut spaces = Spaces::empty();
        spaces.set(Spaces::GLOBAL, semantics.intersects(GLOBAL_MEMORY));
        spaces.set(Spaces::LDS, semantics.intersects(shared));
        Ok(Fence { ordering: ordering(semantics), scope: self.scope(scope)?, spaces })
    }

    /// Emits the half of `fence` that `half` names, if it has that half.
    fn half_fence(&mut self, fence: Fence, half: Ordering) {
        if fence.ordering == half || fence.ordering == Ordering::AcqRel {
            self.fence(Fence { ordering: half, ..fence });
        }
    }

    fn fence(&mut self, mut fence: Fence) {
        self.interface.sees_other_shaders |=
            self.interface.stage.is_ray() && matches!(fence.ordering, Ordering::Acquire | Ordering::AcqRel);
        if fence.spaces == Spaces::LDS {
            fence.scope = fence.scope.min(Scope::Workgroup);
        }
        if fence.ordering != Ordering::Relaxed && fence.scope != Scope::Lane && !fence.spaces.is_empty() {
            self.code.effect(Ir::Fence(fence), &[]);
        }
    }

    pub(super) fn barrier(&mut self, inst: Instruction) -> Result<()> {
        let first = usize::from(inst.op == Op::ControlBarrier);
        let mut fence = self.semantics(inst.word(first)?, inst.word(first + 1)?)?;
        if fence.ordering == Ordering::Relaxed {
            // Old front ends name the memory without an ordering.
            fence.ordering = Ordering::AcqRel;
        }
        let waits = first == 1 && self.scope(inst.word(0)?)? >= Scope::Workgroup;
        let is_patch = self.interface.stage == ShaderStage::TessellationControl;
        if !waits || !self.interface.stage.has_workgroups() && !is_patch {
            self.fence(fence);
            return Ok(());
        }
        if self.interface.stage != ShaderStage::Compute && !fence.spaces.is_empty() {
            // It always orders the outputs.
            (fence.spaces, fence.scope) = (fence.spaces | Spaces::LDS, fence.scope.max(Scope::Workgroup));
        }
        if fence.spaces.is_empty() {
            // Or nothing at all, for GLSL's `barrier()`, which does order shared memory.
            fence = Fence { ordering: Ordering::AcqRel, scope: Scope::Workgroup, spaces: Spaces::LDS };
        }
        self.half_fence(fence, Ordering::Release);
        self.code.effect(Ir::Barrier, &[]);
        self.half_fence(fence, Ordering::Acquire);
        // GLSL shares data by `memoryBarrierBuffer(); barrier();`. That acquires before the others have released.
        if !fence.spaces.contains(Spaces::GLOBAL) && self.fences_global_memory() {
            self.fence(Fence {
                ordering: Ordering::Acquire,
                scope: Scope::Workgroup,
                spaces: Spaces::GLOBAL,
            });
        }
        Ok(())
    }

    /// The ordered section lasts to the end of the shader.
    pub(super) fn interlock(&mut self, inst: Instruction) -> Result<()> {
        if !self.interface.interlocks {
            return unsupported("this instruction without an execution mode for it");
        } else if inst.op == Op::BeginInvocationInterlockEXT {
            self.code.effect(Ir::Stage(StageOp::Interlock), &[]);
            self.fence(Fence { ordering: Ordering::Acquire, scope: Scope::Agent, spaces: Spaces::GLOBAL });
        }
        Ok(())
    }

    fn fences_global_memory(&mut self) -> bool {
        while let Some(id) = self.survey.fence_semantics.pop() {
            // An id that is no constant is refused where it is used.
            let is_global = self.small_constant(id).is_ok_and(|bits| bits & GLOBAL_MEMORY.bits() != 0);
            self.survey.has_global_fence |= is_global;
        }
        self.survey.has_global_fence
    }

    /// Gives the old value, unless it is a store. `ty` is the type of the values.
    pub(super) fn atomic(&mut self, inst: Instruction, action: Action, ty: TypeId) -> Result<Option<Value>> {
        let pointer = self.pointer_to(inst.word(0)?, ty)?;
        let data = self.types[pointer.place.ty];
        if matches!(data.kind, Kind::Vector(..)) {
            return unsupported("an atomic vector");
        }
        let is_float = action.flags() == MemFlags::NATIVE_FLOAT;
        let is_number = data.kind == Kind::Scalar
            && data.class != Class::Bool
            && data.width != Type::B8
            && pointer.shift.is_none();
        require(is_number && (!is_float || data.class == Class::Float), "it points to an unsuitable type")?;
        let operands = match inst.op {
            Op::AtomicLoad => Scalars::new(),
            Op::AtomicIIncrement | Op::AtomicIDecrement => {
                Scalars::from_slice(&[self.code.constant(data.width, 1)])
            }
            Op::AtomicCompareExchange => {
                Scalars::from_slice(&[self.scalar(inst, 5, data.class)?, self.scalar(inst, 4, data.class)?])
            }
            _ => Scalars::from_slice(&[self.scalar(inst, 3, data.class)?]),
        };
        self.code.expect(operands.iter().all(|&operand| self.code.ty(operand) == data.width));
        let mut fence = self.semantics(inst.word(1)?, inst.word(2)?)?;
        fence.spaces |=
            if let Base::Memory(space, _) = pointer.base { space.writable() } else { Spaces::GLOBAL };
        self.half_fence(fence, Ordering::Release);
        // Shaders written before the memory model count on the device's scope, whatever they name.
        let scope = fence.scope.max(Scope::Agent);
        let old = match pointer.base {
            Base::Texel(texel) => self.texel_atomic(texel, action, scope, data.width, &operands)?,
            _ => self.memory_atomic(&pointer, action, scope, &operands)?,
        };
        self.half_fence(fence, Ordering::Acquire);
        if action != Action::Load {
            self.note_write(&pointer);
        }
        Ok(old)
    }

    fn memory_atomic(
        &mut self,
        pointer: &Pointer,
        action: Action,
        scope: Scope,
        data: &[Value],
    ) -> Result<Option<Value>> {
        let width = self.types[pointer.place.ty].width;
        let field = Field { offset: pointer.place.offset, width, flags: action.flags() };
        let (op, mut args) = match self.route(pointer, field, Hints::default()) {
            Route::Memory(address, access) if matches!(access.space, Space::Global | Space::Lds) => {
                let scope = if access.space == Space::Lds { Scope::Workgroup } else { scope };
                let access = Access { ordering: Ordering::Relaxed, scope, ..access };
                let op = match action {
                    Action::Load => Ir::Load(access),
                    Action::Store => Ir::Store(access),
                    Action::Update(op) => Ir::Atomic(op, access),
                };
                (op, Scalars::from_slice(&[address]))
            }
            Route::Buffer(operands, access) => {
                let access = BufferAccess { scope, ..access };
                let op = match action {
                    Action::Load => Ir::BufferLoad(access),
                    Action::Store => Ir::BufferStore(access),
                    Action::Update(op) => Ir::BufferAtomic(op, access),
                };
                (op, Scalars::from_slice(&operands))
            }
            _ => return invalid("its pointer is not into a buffer, an image or shared memory"),
        };
        args.extend_from_slice(data);
        Ok(self.code.several(op, &args, width, usize::from(action != Action::Store)).next())
    }
}
