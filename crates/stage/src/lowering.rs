//! The walk that replaces the stage operations of one shader, and what all stages share.

use cranelift_entity::{EntityRef, EntitySet};
use smallvec::SmallVec;
use wavesmith_ir::op::stage::{BuiltIn, BuiltInPart, Ports, Varying, Weight};
use wavesmith_ir::op::{Export, MemFlags, Space, StageOp};
use wavesmith_ir::shader::{Interface, ShaderStage};
use wavesmith_ir::{Block, Builder, Function, Inst, Location, Module, Op, Terminator, Type, Value};
use wavesmith_isa::registers::Field;
use wavesmith_isa::{ExportTarget, Feature, Target};

use crate::description::{Heaps, Layout, Pipeline, PushConstants, UserSgpr};
use crate::layout::Place;
use crate::needs::Needs;
use crate::part::Part;
use crate::plan::{Plan, Program};
use crate::user_data::{DynamicEntries, UserData};
use crate::varyings::Slots;
use crate::{Error, Result};

pub type Values = SmallVec<[Value; 16]>;
/// One for each dword of an access; `None` where it is not used.
pub type PortValues = SmallVec<[Option<Value>; 16]>;
/// The channels of an export or a varying; `None` where nothing is written.
pub type Channels = [Option<Value>; 4];

/// The operations that each stage lowers in its own way.
pub trait StageCode {
    fn built_in(&mut self, lowering: &mut Lowering, part: BuiltInPart) -> Value;

    fn input(&mut self, lowering: &mut Lowering, _varying: Varying, _args: &[Value]) -> Value {
        lowering.code.u32(0)
    }

    /// `address` is the vertex and the offset. It must give the dwords that are `wanted`.
    fn load_ports(
        &mut self,
        _: &mut Lowering,
        _: Ports,
        _address: [Value; 2],
        _wanted: &[bool],
    ) -> PortValues {
        unreachable!("the stage has no banks")
    }

    fn store_ports(&mut self, _: &mut Lowering, _: Ports, _address: [Value; 2], _values: &[Value]) {
        unreachable!("the stage has no banks")
    }

    /// Any other operation without results that only this stage has.
    fn act(&mut self, _: &mut Lowering, op: StageOp, _args: &[Value]) {
        unreachable!("the stage has no {op:?}")
    }

    fn report_hit(&mut self, _: &mut Lowering, _distance: Value, _kind: Value) -> Value {
        unreachable!("only an intersection shader reports hits")
    }

    /// The descriptor of a task's payload, if the stage uses one.
    fn payload(&self) -> Option<[Value; 4]> {
        None
    }

    fn weight(&mut self, lowering: &mut Lowering, _weight: Weight, _args: &[Value]) -> Value {
        lowering.code.u32(0)
    }

    /// Hands on the outputs, which `Needs` has.
    fn end(&mut self, _lowering: &mut Lowering) {}
}

/// What all programs of a pipeline share.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub pipeline: &'a Pipeline,
    pub layout: &'a Layout,
    pub entries: DynamicEntries,
    pub plan: &'a Plan,
    pub slots: &'a Slots,
}

pub struct Lowering<'a> {
    /// It starts in the entry block, which is empty and leads to the first part.
    pub code: Builder<'a>,
    pub module: &'a mut Module,
    pub program: Program,
    /// Those of the program's stages that are compiled now.
    pub parts: &'a [Part],
    /// The one that is being lowered, and what it has.
    pub part: &'a Part,
    pub interface: &'a Interface,
    pub needs: &'a Needs,
    pub places: &'a [Place],
    pub pipeline: &'a Pipeline,
    pub plan: &'a Plan,
    pub slots: &'a Slots,
    pub entries: DynamicEntries,
    pub target: Target,
    pub push_constants: PushConstants,
    pub heaps: Option<Heaps>,
    /// In a mesh shader from gfx11: the row of threads that exports are for.
    pub row: Option<Value>,
    user_data: UserData,
    first_user_sgpr: u8,
}

impl<'a> Lowering<'a> {
    pub fn new(
        func: &'a mut Function,
        module: &'a mut Module,
        program: Program,
        parts: &'a [Part],
        context: Context<'a>,
    ) -> Result<Lowering<'a>> {
        let user_data = UserData::of(func, program, parts, context)?;
        Ok(Lowering::with_user_data(func, module, program, parts, context, user_data))
    }

    pub fn with_user_data(
        func: &'a mut Function,
        module: &'a mut Module,
        program: Program,
        parts: &'a [Part],
        context: Context<'a>,
        user_data: UserData,
    ) -> Lowering<'a> {
        let (Context { pipeline, layout, entries, plan, slots }, target, part) =
            (context, program.target, &parts[0]);
        let first_user_sgpr = program.convention.system_sgprs(target.has_feature(Feature::MergedStages));
        func.signature.convention = program.convention;
        func.attributes.input_sgprs = first_user_sgpr + user_data.sgprs.len() as u8;
        func.attributes.wave_size = Some(target.wave_size().lanes());
        func.attributes.is_second_half = program.first.is_some_and(|first| !plan.compiles(first));
        func.attributes.buffers_in_bounds = !pipeline.robust_buffer_access;
        Lowering {
            code: Builder::new(func, Function::ENTRY),
            module,
            program,
            parts,
            part,
            interface: &part.interface,
            needs: &part.needs,
            places: &part.places,
            pipeline,
            plan,
            slots,
            entries,
            target,
            push_constants: layout.push_constants.unwrap_or(PushConstants::new(0, 0)),
            heaps: layout.heaps,
            row: None,
            user_data,
            first_user_sgpr,
        }
    }

    pub fn finish(self) -> UserData {
        self.code.func.resolve_aliases();
        self.user_data
    }

    /// Turns to the part of this stage, and tells whether there is one.
    pub fn enter(&mut self, stage: Option<ShaderStage>) -> bool {
        let part = self.parts.iter().find(|part| Some(part.interface.stage) == stage);
        part.inspect(|part| self.turn_to(part)).is_some()
    }

    pub fn turn_to(&mut self, part: &'a Part) {
        (self.part, self.interface, self.needs, self.places) =
            (part, &part.interface, &part.needs, &part.places);
    }

    /// Leads from the current block through the part's code, and goes on where that ends.
    pub fn run(&mut self, stage: &mut impl StageCode) {
        self.code.jump(self.part.body, &[]);
        let end = self.rewrite(stage);
        self.code.block = end.unwrap_or_else(|| self.code.func.new_block());
    }

    /// Whether any stage of the program may store to the application's memory.
    pub fn writes_memory(&self) -> bool {
        let is_unknown = self.program.stages().count() > self.parts.len();
        !self.program.is_copy && (is_unknown || self.parts.iter().any(|part| part.interface.writes_memory))
    }

    /// The next of the SGPRs that the hardware fills after the user SGPRs.
    pub fn next_system_sgpr(&mut self) -> Location {
        self.code.func.attributes.input_sgprs += 1;
        Location::Sgpr(self.code.func.attributes.input_sgprs - 1)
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

    /// Refuses `what` where the register field that turns it on is missing.
    pub fn require_field(&self, field: Field, what: &str) -> Result<()> {
        match field.exists(self.target.generation()) {
            true => Ok(()),
            false => Err(Error::Unsupported(format!("{} has no {what}", self.target.name()))),
        }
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
        let [x, y, z, w] = channels.map(|channel| channel.unwrap_or(undefined));
        match self.row {
            Some(row) => self.code.effect(Op::ExportRow(export), &[x, y, z, w, row]),
            None => self.code.effect(Op::Export(export), &[x, y, z, w]),
        }
    }

    /// Replaces the stage operations of the part. Gives the block that it ends in.
    pub fn rewrite(&mut self, stage: &mut impl StageCode) -> Option<Block> {
        let (always_valid, mut end) = (self.always_valid_descriptors(), None);
        let mut insts = Vec::with_capacity(self.code.func.inst_count());
        for block in self.part.blocks.clone().map(Block::new) {
            let data = &mut self.code.func[block];
            insts.append(&mut data.insts);
            let (terminator, merge, heads_loop) = (data.terminator, data.merge, data.continue_at.is_some());
            self.code.block = block;
            for inst in insts.drain(..) {
                if let Op::Stage(op) = self.code.func[inst].op {
                    self.replace(inst, op, stage);
                    end = if op == StageOp::End { Some(self.code.block) } else { end };
                } else {
                    self.relax_load(inst, &always_valid);
                    self.code.keep(inst);
                }
            }
            // A replacement has branched, and what ended the block now ends another.
            if self.code.func[self.code.block].terminator == Terminator::Unreachable {
                let last = &mut self.code.func[self.code.block];
                (last.terminator, last.merge) = (terminator, merge.filter(|_| !heads_loop));
            }
        }
        end
    }

    fn replace(&mut self, inst: Inst, op: StageOp, stage: &mut impl StageCode) {
        if !self.needs.is_live(self.code.func, inst, op) {
            return;
        }
        self.code.loc = self.code.func[inst].loc;
        let args: SmallVec<[Value; 32]> = SmallVec::from_slice(self.code.func.args(inst));
        let results = self.code.func.results(inst);
        let listed = || Values::from_iter(results);
        let new = match op {
            StageOp::Descriptor(used) => self.descriptor(used, args[0]),
            StageOp::Heap(heap) => Values::from_slice(&[self.heap_address(heap)]),
            StageOp::PushConstant(align_log2) => self.push_constant(args[0], align_log2, &listed()),
            StageOp::ReadBuiltIn(part) => Values::from_slice(&[stage.built_in(self, part)]),
            StageOp::Input(varying) => Values::from_slice(&[stage.input(self, varying, &args)]),
            StageOp::Weight(weight) => Values::from_slice(&[stage.weight(self, weight, &args)]),
            StageOp::Texture(texture) => self.texture(texture, &args, &listed()),
            StageOp::Query(query) => self.query(query, &args, results.len()),
            StageOp::FragmentMask(dim) => Values::from_slice(&[self.fragment_mask(dim, &args)]),
            StageOp::Fragment(dim) => Values::from_slice(&[self.fragment(dim, &args)]),
            // The fragment stage sees to these last.
            StageOp::Discard | StageOp::Interlock => return self.code.keep(inst),
            StageOp::WriteBuiltIn(_) | StageOp::Output(_) => return,
            StageOp::End => return stage.end(self),
            StageOp::LoadPorts(ports) => {
                let wanted: SmallVec<[bool; 16]> = results.map(|it| self.needs.is_used(it)).collect();
                let (loaded, zero) =
                    (stage.load_ports(self, ports, [args[0], args[1]], &wanted), self.code.u32(0));
                loaded.into_iter().map(|value| value.unwrap_or(zero)).collect()
            }
            StageOp::StorePorts(ports) => {
                return stage.store_ports(self, ports, [args[0], args[1]], &args[Ports::ADDRESS_OPERANDS..]);
            }
            StageOp::EmitVertex(_)
            | StageOp::EndPrimitive(_)
            | StageOp::SetMeshOutputs
            | StageOp::EmitMeshTasks
            | StageOp::Trace
            | StageOp::ExecuteCallable
            | StageOp::IgnoreHit
            | StageOp::EndRay => {
                return stage.act(self, op, &args);
            }
            StageOp::ReportHit => Values::from_slice(&[stage.report_hit(self, args[0], args[1])]),
            StageOp::Ray(_) => unreachable!("ray queries are lowered first"),
            StageOp::TaskPayload => stage.payload().into_iter().flatten().collect(),
        };
        results.zip(&new).for_each(|(old, &new)| self.code.func.replace(old, new));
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

    /// The flags of a load, given what the whole program does.
    pub fn relaxed(&self, flags: MemFlags) -> MemFlags {
        self.relaxed_unless(flags, true)
    }

    /// Likewise for a buffer, which stores to images leave alone.
    fn relaxed_in_buffer(&self, flags: MemFlags) -> MemFlags {
        let may_reach = self.parts.iter().any(|it| it.interface.may_write_buffers || it.interface.uses_heaps);
        self.relaxed_unless(flags, may_reach)
    }

    fn relaxed_unless(&self, mut flags: MemFlags, writes_reach: bool) -> MemFlags {
        let memory_changes =
            writes_reach && self.parts.iter().any(|part| part.interface.writes_memory) || self.needs.acquires;
        if !memory_changes && !flags.intersects(MemFlags::COHERENT | MemFlags::VOLATILE) {
            flags |= MemFlags::INVARIANT;
        } else if self.parts.iter().any(|part| part.interface.sees_other_shaders) {
            flags -= MemFlags::INVARIANT;
        }
        flags
    }

    #[inline]
    fn relax_load(&mut self, inst: Inst, always_valid: &EntitySet<Value>) {
        if !matches!(self.code.func[inst].op, Op::BufferLoad(_) | Op::Load(_)) {
            return;
        }
        let mut op = self.code.func[inst].op;
        match &mut op {
            Op::BufferLoad(access) => {
                access.flags = self.relaxed_in_buffer(access.flags);
                // The hardware checks the range, so any offset is safe.
                let is_safe = always_valid.contains(self.code.func.args(inst)[0]);
                access
                    .flags
                    .set(MemFlags::SPECULATABLE, is_safe && access.flags.contains(MemFlags::INVARIANT));
                if self.target.has_feature(Feature::ScalarBoundsBug) {
                    self.guard_null_buffer(inst, *access);
                }
            }
            Op::Load(access) if access.space == Space::Global && access.is_plain() => {
                access.flags = self.relaxed_in_buffer(access.flags);
            }
            _ => return,
        }
        self.code.func[inst].op = op;
    }
}
