//! The walk that replaces the stage operations of one shader, and what all stages share.

use cranelift_entity::{EntityRef, EntitySet};
use smallvec::SmallVec;
use wavesmith_ir::op::stage::{BuiltIn, BuiltInPart, Varying};
use wavesmith_ir::op::{Export, MemFlags, Space, StageOp};
use wavesmith_ir::shader::{Interface, ShaderStage};
use wavesmith_ir::{Block, Builder, Convention, Function, Inst, Location, Op, Type, Value};
use wavesmith_isa::{ExportTarget, Target};

use crate::Result;
use crate::description::{Heaps, Layout, Pipeline, PushConstants, UserSgpr};
use crate::layout::{self, Place};
use crate::needs::Needs;
use crate::resources;
use crate::user_data::UserData;

const COMPUTE_USER_SGPRS: usize = 16;
/// The SGPRs that the hardware fills before the user SGPRs of a primitive shader.
const NGG_SYSTEM_SGPRS: u8 = 8;

pub type Values = SmallVec<[Value; 16]>;
/// The channels of an export or a varying; `None` where nothing is written.
pub type Channels = [Option<Value>; 4];

/// The operations that each stage lowers in its own way.
pub trait StageCode {
    fn built_in(&mut self, lowering: &mut Lowering, part: BuiltInPart) -> Value;

    fn input(&mut self, lowering: &mut Lowering, _varying: Varying, _args: &[Value]) -> Value {
        lowering.code.u32(0)
    }

    /// Hands on the outputs, which `Needs` has.
    fn end(&mut self, _lowering: &mut Lowering) {}
}

pub struct Lowering<'a> {
    /// It starts in the entry block, which is empty and leads to `body`.
    pub code: Builder<'a>,
    pub body: Block,
    pub interface: &'a Interface,
    pub needs: &'a Needs,
    pub pipeline: &'a Pipeline,
    pub target: Target,
    /// One for each of the interface's resources.
    pub places: Vec<Place>,
    pub push_constants: PushConstants,
    pub heaps: Option<Heaps>,
    user_data: UserData,
    first_user_sgpr: u8,
}

impl<'a> Lowering<'a> {
    pub fn new(
        func: &'a mut Function,
        interface: &'a Interface,
        needs: &'a Needs,
        pipeline: &'a Pipeline,
        layout: &Layout,
        target: Target,
    ) -> Result<Lowering<'a>> {
        let places = layout::locate(layout, &interface.resources)?;
        let push_constants = layout.push_constants.unwrap_or(PushConstants::new(0, 0));
        let mut demand = resources::demand(func, needs, interface, &places, push_constants, layout.heaps)?;
        demand.special = special_sgprs(interface.stage, needs, pipeline);
        let (given, room) = match interface.stage {
            ShaderStage::Compute => (&layout.user_sgprs.compute, COMPUTE_USER_SGPRS),
            ShaderStage::Vertex => (&layout.user_sgprs.vertex, target.properties().graphics_user_sgprs),
            _ => (&layout.user_sgprs.fragment, target.properties().graphics_user_sgprs),
        };
        let mut user_data = UserData::assign(&demand, given.as_deref(), room, interface.stage.name())?;
        if interface.stage != ShaderStage::Vertex {
            let least = user_data.sgprs.len().max(target.min_input_sgprs() as usize);
            user_data.sgprs.resize(least, UserSgpr::Unused);
        }
        let first_user_sgpr =
            if func.signature.convention == Convention::Primitive { NGG_SYSTEM_SGPRS } else { 0 };
        func.attributes.input_sgprs = first_user_sgpr + user_data.sgprs.len() as u8;
        func.attributes.wave_size = Some(target.wave_size().lanes());
        func.attributes.buffers_in_bounds = !pipeline.robust_buffer_access;

        let body = func.new_block();
        func[body] = std::mem::take(&mut func[Function::ENTRY]);
        let mut code = Builder::new(func, Function::ENTRY);
        code.jump(body, &[]);
        Ok(Lowering {
            code,
            body,
            interface,
            needs,
            pipeline,
            target,
            places,
            push_constants,
            heaps: layout.heaps,
            user_data,
            first_user_sgpr,
        })
    }

    pub fn finish(self) -> UserData {
        self.code.func.resolve_aliases();
        self.user_data
    }

    /// The value that the launch leaves in a register.
    pub fn register(&mut self, location: Location) -> Value {
        let func = &mut *self.code.func;
        if let Some(index) = func.signature.inputs.iter().position(|&input| input == location) {
            return func[Function::ENTRY].params[index];
        }
        func.signature.inputs.push(location);
        func.add_param(Function::ENTRY, Type::B32)
    }

    pub fn find_user_sgpr(&mut self, wanted: UserSgpr) -> Option<Value> {
        let index = self.user_data.sgprs.iter().position(|&sgpr| sgpr == wanted)?;
        Some(self.register(Location::Sgpr(self.first_user_sgpr + index as u8)))
    }

    /// One that was demanded, and so is there.
    pub fn user_sgpr(&mut self, wanted: UserSgpr) -> Value {
        self.find_user_sgpr(wanted).unwrap_or_else(|| unreachable!("{wanted:?} was not demanded"))
    }

    /// The built-ins that are the same in every stage.
    pub fn common_built_in(&mut self, part: BuiltInPart) -> Value {
        match part.built_in {
            BuiltIn::ViewIndex if self.pipeline.multiview => self.user_sgpr(UserSgpr::ViewIndex),
            BuiltIn::DeviceIndex => self.code.u32(self.pipeline.device_index),
            _ => self.code.u32(0),
        }
    }

    /// Emits `make` at the end of the entry block, where every lane of the launch runs it.
    pub fn at_entry<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let block = std::mem::replace(&mut self.code.block, Function::ENTRY);
        let made = make(self);
        self.code.block = block;
        made
    }

    /// `width` bits of `value` from `offset` on.
    pub fn field(&mut self, value: Value, offset: u32, width: u32) -> Value {
        let args = [value, self.code.u32(offset), self.code.u32(width)];
        self.code.op(Op::UBitField, &args)
    }

    /// `low | high << shift`, where the two share no bit.
    pub fn pack(&mut self, low: Value, high: Value, shift: u32) -> Value {
        let moved = self.code.op_imm(Op::Shl, high, shift.into());
        self.code.flagged(Op::Or, wavesmith_ir::Flags::EXACT, &[low, moved])
    }

    /// Puts the code that follows on the line that writes an output which `is_wanted`, if one does.
    pub fn stand_at(&mut self, is_wanted: impl Fn(StageOp) -> bool) {
        let is_write = |op| matches!(op, StageOp::Output(_) | StageOp::WriteBuiltIn(_));
        if let Some(&(write, _)) = self.needs.operations.iter().find(|it| is_write(it.1) && is_wanted(it.1)) {
            self.code.loc = self.code.func[write].loc;
        }
    }

    /// Exports the channels that have a value. `flags` gives the export's flags.
    pub fn export(&mut self, target: ExportTarget, channels: Channels, flags: Export) {
        let bits = |(index, channel): (usize, &Option<Value>)| match (channel, flags.compressed) {
            (None, _) => 0,
            (Some(_), true) => 0b11 << (2 * index),
            (Some(_), false) => 1 << index,
        };
        let export = Export {
            target: target.bits() as u8,
            channels: channels.iter().enumerate().map(bits).sum(),
            ..flags
        };
        let undefined = self.code.func.undef(Type::B32);
        self.code.effect(Op::Export(export), &channels.map(|channel| channel.unwrap_or(undefined)));
    }

    pub fn rewrite(&mut self, stage: &mut impl StageCode) {
        let always_valid = self.always_valid_descriptors();
        for block in (0..self.code.func.blocks.len()).map(Block::new) {
            let insts = std::mem::take(&mut self.code.func[block].insts);
            self.code.func[block].insts.reserve(insts.len());
            self.code.block = block;
            for inst in insts {
                if let Op::Stage(op) = self.code.func[inst].op {
                    self.replace(inst, op, stage);
                } else {
                    self.relax_load(inst, &always_valid);
                    self.code.keep(inst);
                }
            }
        }
    }

    fn replace(&mut self, inst: Inst, op: StageOp, stage: &mut impl StageCode) {
        if !self.needs.is_live(self.code.func, inst, op) {
            return;
        }
        self.code.loc = self.code.func[inst].loc;
        let args: SmallVec<[Value; 32]> = SmallVec::from_slice(self.code.func.args(inst));
        let results: Values = self.code.func.results(inst).collect();
        let new = match op {
            StageOp::Descriptor(used) => self.descriptor(used, args[0]),
            StageOp::Heap(heap) => Values::from_slice(&[self.heap_address(heap)]),
            StageOp::PushConstant(align_log2) => self.push_constant(args[0], align_log2, &results),
            StageOp::ReadBuiltIn(part) => Values::from_slice(&[stage.built_in(self, part)]),
            StageOp::Input(varying) => Values::from_slice(&[stage.input(self, varying, &args)]),
            StageOp::Texture(texture) => self.texture(texture, &args, &results),
            StageOp::Query(query) => self.query(query, &args, results.len()),
            StageOp::FragmentMask(dim) => Values::from_slice(&[self.fragment_mask(dim, &args)]),
            StageOp::Fragment(dim) => Values::from_slice(&[self.fragment(dim, &args)]),
            // The fragment stage sees to it last.
            StageOp::Discard => return self.code.keep(inst),
            StageOp::WriteBuiltIn(_) | StageOp::Output(_) => return,
            StageOp::End => return stage.end(self),
            StageOp::LoadPorts(_)
            | StageOp::StorePorts(_)
            | StageOp::EmitVertex(_)
            | StageOp::SetMeshOutputs
            | StageOp::EmitMeshTasks
            | StageOp::TaskPayload
            | StageOp::EndPrimitive(_) => return,
        };
        results.into_iter().zip(new).for_each(|(old, new)| self.code.func.replace(old, new));
    }

    /// The first dwords of the descriptors that are valid wherever the shader is.
    fn always_valid_descriptors(&self) -> EntitySet<Value> {
        let is_valid = |resource: usize| {
            self.interface.resources[resource].count == Some(1)
                && !self.places[resource].binding.partially_bound
        };
        let loads = self.needs.operations.iter().filter(
            |operation| matches!(operation.1, StageOp::Descriptor(used) if is_valid(used.resource as usize)),
        );
        let mut firsts = EntitySet::new();
        firsts.extend(loads.map(|&(inst, _)| self.code.func.result(inst)));
        firsts
    }

    /// The flags of a load, given what the whole shader does.
    pub fn relaxed(&self, mut flags: MemFlags) -> MemFlags {
        let memory_changes = self.interface.writes_memory || self.needs.acquires;
        if !memory_changes && !flags.intersects(MemFlags::COHERENT | MemFlags::VOLATILE) {
            flags |= MemFlags::INVARIANT;
        }
        flags
    }

    fn relax_load(&mut self, inst: Inst, always_valid: &EntitySet<Value>) {
        let mut op = self.code.func[inst].op;
        match &mut op {
            Op::BufferLoad(access) => {
                access.flags = self.relaxed(access.flags);
                // The hardware checks the range, so any offset is safe.
                let is_safe = always_valid.contains(self.code.func.args(inst)[0]);
                access
                    .flags
                    .set(MemFlags::SPECULATABLE, is_safe && access.flags.contains(MemFlags::INVARIANT));
            }
            Op::Load(access) if access.space == Space::Global && access.is_plain() => {
                access.flags = self.relaxed(access.flags);
            }
            _ => return,
        }
        self.code.func[inst].op = op;
    }
}

fn special_sgprs(stage: ShaderStage, needs: &Needs, pipeline: &Pipeline) -> Vec<UserSgpr> {
    let is_vertex = stage == ShaderStage::Vertex;
    let fetches = is_vertex && needs.inputs().next().is_some();
    let bases = [BuiltIn::VertexIndex, BuiltIn::InstanceIndex, BuiltIn::BaseVertex, BuiltIn::BaseInstance];
    // PAL writes the two bases together.
    let needs_bases = fetches || bases.into_iter().any(|built_in| needs.reads(built_in));
    let needs_view = is_vertex || needs.reads(BuiltIn::ViewIndex);
    let wanted = [
        (UserSgpr::VertexBufferTable, fetches),
        (UserSgpr::BaseVertex, needs_bases),
        (UserSgpr::BaseInstance, needs_bases),
        (UserSgpr::DrawIndex, needs.reads(BuiltIn::DrawIndex)),
        (UserSgpr::ViewIndex, pipeline.multiview && needs_view),
        (UserSgpr::WorkgroupCountsLow, needs.reads(BuiltIn::WorkgroupCount)),
        (UserSgpr::WorkgroupCountsHigh, needs.reads(BuiltIn::WorkgroupCount)),
    ];
    wanted.into_iter().filter(|pair| pair.1).map(|pair| pair.0).collect()
}
