//! The contract with the launch: which registers arrive filled, and what the code object says of the function.

mod agprs;
mod arguments;
mod callees;
mod function;

use wavesmith_elf::hsa::{self, KernelKind};
use wavesmith_elf::{FloatMode, Kernel, KernelInputs, Mode, UserSgprs};
use wavesmith_ir::op::{Axis, MachineOp, Rounding, SystemValue};
use wavesmith_ir::{ArgKind, Attributes, Convention, Denormals, Function, KernelRole, Location, Module, Op};
use wavesmith_isa::{Feature, Reg, RegRange, Target};

pub use self::agprs::agprs_needed;
pub use self::arguments::HiddenUse;
pub use self::callees::{Callees, Summary, launch_values_read};
use crate::analysis::variables::{VariableLayout, register};
use crate::dag::{Dag, Kind, Node};
use crate::mir::{self, DescriptorSource, Frame, convention};
use crate::{Limit, Options, Result};

/// The VGPRs of each pixel input, in the order of `SPI_PS_INPUT_ADDR`; the later ones take one each.
const BARYCENTRIC_VGPRS: [u32; 7] = [2, 2, 2, 3, 2, 2, 2];
/// Where the scratch offset arrives in a stage with system SGPRs.
const SYSTEM_SCRATCH_OFFSET: Reg = Reg::sgpr(5);

/// Of a kernel.
const MAX_USER_SGPRS: u32 = 16;

/// The immediate of `s_trap` with which a kernel aborts its dispatch.
pub(crate) const TRAP_ABORT: u16 = 2;

/// Where a system value arrives. A 64-bit one takes the next register too.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub reg: Reg,
    pub offset: u32,
    pub width: u32,
}

#[derive(Default)]
pub(crate) struct Launch {
    fields: Vec<(SystemValue, Field)>,
    pub inputs: KernelInputs,
    /// Where the hidden arguments start among a kernel's.
    pub hidden_offset: u32,
    /// An abort must pass the queue's address.
    pub aborts_by_queue: bool,
    pub callees_use_scratch: bool,
    has_dynamic_lds: bool,
    frame: Frame,
    sgprs: u32,
    vgprs: u32,
}

fn find(dag: &Dag, value: SystemValue) -> Option<Node> {
    let is_needed = |node| dag.is_live(node) || dag.passed_in_place.contains(&node);
    dag.launch_values
        .iter()
        .copied()
        .find(|&node| dag[node].kind == Kind::Op(Op::System(value)) && is_needed(node))
}

fn can_abort(dag: &Dag) -> bool {
    let mut nodes = dag.blocks.keys().flat_map(|block| dag.nodes_of(block));
    nodes.any(|&node| dag.op_of(node) == Some(Op::Machine(MachineOp::Trap, TRAP_ABORT)))
}

impl Launch {
    /// Enables what the code uses, whatever its attributes claim.
    pub fn new(dag: &Dag, func: &Function, layout: &VariableLayout, callees: &Callees) -> Launch {
        let explicit_bytes = explicit_bytes(func);
        let mut launch = Launch {
            hidden_offset: explicit_bytes.next_multiple_of(hsa::HIDDEN_ARGS_ALIGN),
            has_dynamic_lds: layout.has_dynamic_lds
                || func.signature.kernel_args.iter().any(|arg| arg.kind == ArgKind::DynamicLds),
            ..Launch::default()
        };
        let needs_set_up = !dag.target.has_feature(Feature::ArchitectedScratch);
        launch.frame.bytes = layout.frame_bytes;
        launch.plan_stack(dag, layout, callees);
        if !dag.convention.is_entry() {
            launch.assign_passed(dag);
            launch.plan_handle(func);
            return launch;
        }
        let system_sgprs = dag.convention.system_sgprs(dag.target.has_feature(Feature::MergedStages));
        if dag.convention == Convention::Kernel {
            launch.aborts_by_queue = dag.target.has_feature(Feature::TrapQueueBug) && can_abort(dag);
            launch.assign_pointers(dag, needs_set_up, layout.exposes_frame || launch.callees_use_scratch);
            launch.assign_preloaded(dag, func);
        } else {
            launch.count_shader_inputs(func);
            if func.attributes.is_second_half {
                (launch.frame.is_second_half, launch.frame.float_mode) =
                    (true, mode(func, dag.target).float.bits().into());
            }
            let mut pairs = func.signature.outputs.windows(2).filter_map(|pair| match *pair {
                [Location::Sgpr(low), Location::Sgpr(high)] if low % 2 == 0 && high == low + 1 => Some(low),
                _ => None,
            });
            launch.frame.epilog_address =
                pairs.find(|&low| func.attributes.epilog_address == Some(low.into())).map(Reg::sgpr);
            if dag.convention == Convention::Compute {
                launch.sgprs = launch.sgprs.max(dag.target.min_input_sgprs());
            }
            if system_sgprs > 0 {
                // They and the global table arrive, however few parameters there are.
                launch.sgprs = launch.sgprs.max(u32::from(system_sgprs) + 1);
            }
            let table = Reg::sgpr(system_sgprs);
            let offset = if dag.convention == Convention::Compute { 16 } else { 0 };
            launch.frame.descriptor = needs_set_up.then_some(match dag.has_flat_scratch {
                true => DescriptorSource::BaseInGlobalTable { table, offset },
                false => DescriptorSource::GlobalTable { table, offset },
            });
        }
        if matches!(dag.convention, Convention::Kernel | Convention::Compute) {
            launch.assign_group_ids(dag);
            launch.assign_local_ids(dag);
        }
        let wave_offset =
            if system_sgprs > 0 { SYSTEM_SCRATCH_OFFSET } else { Reg::sgpr(launch.sgprs as u8) };
        launch.frame.wave_offset = needs_set_up.then_some(wave_offset);
        launch
    }

    pub fn field(&self, value: SystemValue) -> Option<Field> {
        self.fields.iter().find(|field| field.0 == value).map(|field| field.1)
    }

    fn assign(&mut self, value: SystemValue, reg: Reg, offset: u32, width: u32) {
        self.fields.push((value, Field { reg, offset, width }));
    }

    fn enable(&mut self, user: UserSgprs) -> Reg {
        let first = Reg::sgpr(self.sgprs as u8);
        self.inputs.user_sgprs |= user;
        self.sgprs += user.count();
        first
    }

    fn assign_pointers(&mut self, dag: &Dag, needs_set_up: bool, exposes_frame: bool) {
        // Only allocation knows whether anything spills, and by then the other registers are fixed.
        if needs_set_up {
            self.enable(UserSgprs::PRIVATE_SEGMENT_BUFFER);
            self.frame.descriptor = Some(DescriptorSource::Launch);
        }
        for (value, user) in [
            (SystemValue::DispatchPtr, UserSgprs::DISPATCH_PTR),
            (SystemValue::QueuePtr, UserSgprs::QUEUE_PTR),
            (SystemValue::KernargPtr, UserSgprs::KERNARG_SEGMENT_PTR),
            (SystemValue::DispatchId, UserSgprs::DISPATCH_ID),
        ] {
            let serves_another = match value {
                SystemValue::KernargPtr => find(dag, SystemValue::HiddenArgPtr).is_some(),
                SystemValue::QueuePtr => self.aborts_by_queue,
                _ => false,
            };
            if serves_another || find(dag, value).is_some() {
                let reg = self.enable(user);
                self.assign(value, reg, 0, 32);
            }
        }
        if needs_set_up && exposes_frame {
            self.frame.flat_init = Some(self.enable(UserSgprs::FLAT_SCRATCH_INIT));
        }
        let ids = Axis::ALL.iter().filter(|&&axis| find(dag, SystemValue::group_id(axis)).is_some()).count();
        self.sgprs = self.sgprs.max(dag.target.min_input_sgprs().saturating_sub(ids as u32));
        self.inputs.user_sgpr_count = self.sgprs;
    }

    /// The leading arguments that ask for it take the user SGPRs that are left.
    fn assign_preloaded(&mut self, dag: &Dag, func: &Function) {
        if dag.target.has_feature(Feature::PreloadedArguments)
            && self.field(SystemValue::KernargPtr).is_some()
        {
            let last = func.signature.kernel_args.iter().take_while(|arg| arg.preloaded).last();
            let dwords = last.map_or(0, |arg| arg.offset.saturating_add(arg.size).div_ceil(4));
            self.inputs.preloaded_dwords = dwords.min(MAX_USER_SGPRS - self.sgprs);
            self.sgprs += self.inputs.preloaded_dwords;
            self.inputs.user_sgpr_count = self.sgprs;
        }
    }

    /// The SGPRs that start with the first dwords of a kernel's arguments.
    pub fn preloaded(&self) -> RegRange {
        let KernelInputs { user_sgpr_count, preloaded_dwords, .. } = self.inputs;
        Reg::sgpr((user_sgpr_count - preloaded_dwords) as u8).range(preloaded_dwords as u8)
    }

    fn count_shader_inputs(&mut self, func: &Function) {
        self.sgprs = func.attributes.input_sgprs.into();
        for reg in func.signature.inputs.iter().map(|&location| register(location)) {
            let count = if reg.is_vgpr() { &mut self.vgprs } else { &mut self.sgprs };
            *count = (*count).max(reg.as_vgpr().or(reg.as_sgpr()).map_or(0, |number| u32::from(number) + 1));
        }
        let addressed =
            (0..u16::BITS as usize).filter(|bit| func.attributes.pixel_inputs.addressed >> bit & 1 != 0);
        let from_hardware = addressed.map(|bit| BARYCENTRIC_VGPRS.get(bit).copied().unwrap_or(1)).sum();
        self.vgprs = self.vgprs.max(func.attributes.input_vgprs.unwrap_or(from_hardware).min(u8::MAX.into()));
    }

    fn assign_group_ids(&mut self, dag: &Dag) {
        let is_architected = dag.target.has_feature(Feature::ArchitectedSgprs);
        for &axis in Axis::ALL.iter().filter(|&&axis| find(dag, SystemValue::group_id(axis)).is_some()) {
            self.inputs.system.workgroup_id[axis as usize] = true;
            let (reg, offset, width) = match axis {
                _ if !is_architected => (Reg::sgpr(self.sgprs as u8), 0, 32),
                Axis::X => (Reg::ttmp(9), 0, 32),
                // A launch that does not ask for Z leaves zeros in its place.
                Axis::Y
                    if dag.convention.is_entry()
                        && dag.calls.is_empty()
                        && find(dag, SystemValue::GroupIdZ).is_none() =>
                {
                    (Reg::ttmp(7), 0, 32)
                }
                Axis::Y => (Reg::ttmp(7), 0, 16),
                Axis::Z => (Reg::ttmp(7), 16, 16),
            };
            self.sgprs += u32::from(!is_architected);
            self.assign(SystemValue::group_id(axis), reg, offset, width);
        }
        if is_architected {
            self.assign(SystemValue::WaveId, Reg::ttmp(8), 25, 5);
        }
    }

    fn assign_local_ids(&mut self, dag: &Dag) {
        let last =
            Axis::ALL.iter().rposition(|&axis| find(dag, SystemValue::local_id(axis)).is_some()).unwrap_or(0);
        let is_packed = dag.target.has_feature(Feature::PackedWorkItemIds);
        self.inputs.system.workitem_id = last as u8;
        self.vgprs = self.vgprs.max(if is_packed { 1 } else { last as u32 + 1 });
        for &axis in Axis::ALL {
            let (number, offset, width) =
                if is_packed && last > 0 { (0, 10 * axis as u32, 10) } else { (axis as u8, 0, 32) };
            self.assign(SystemValue::local_id(axis), Reg::vgpr(number), offset, width);
        }
    }

    /// An empty machine function with this launch and with the register limits that hold for it.
    pub fn machine_function(
        &self,
        dag: &Dag,
        module: &Module,
        func: &Function,
        layout: &VariableLayout,
        options: &Options,
    ) -> Result<mir::Function> {
        let (target, lanes) = (dag.target, workgroup_size(dag));
        if lanes > target.max_workgroup_size() {
            return Err(Limit::Workgroup { lanes, limit: target.max_workgroup_size() }.into());
        }
        let mut machine = mir::Function::new(target, dag.convention);
        machine.outputs = func.signature.outputs.iter().map(|&location| register(location)).collect();
        if !dag.convention.is_entry() {
            self.check_passed(dag, func)?;
            machine.outputs = convention::results(&func.signature).unwrap_or_default();
        }
        (machine.launch_sgprs, machine.launch_vgprs, machine.frame) = (self.sgprs, self.vgprs, self.frame);
        // The wish for more waves gives way to the convention.
        let named = Launch::named_by_convention(dag, &machine);
        let wished = func.attributes.min_waves.unwrap_or(1).min(target.waves_for_vgprs(named.1));
        let waves = target.min_waves_for_workgroup(lanes).max(wished);
        let registers =
            target.max_vector_registers_for_waves(waves).min(options.max_vgprs.unwrap_or(u32::MAX));
        agprs::set_limits(&mut machine, registers, module, func, !dag.calls.is_empty());
        let ordinary_sgprs = options.max_sgprs.unwrap_or(u32::MAX).saturating_sub(machine.special_sgprs());
        machine.max_sgprs = target.max_sgprs_for_waves(waves).min(ordinary_sgprs);
        machine.max_waves = target.waves_for_workgroups(layout.lds_bytes, lanes);
        Launch::keep_stack_registers(&mut machine, named)?;
        Ok(machine)
    }

    pub fn kernel(&self, dag: &Dag, func: &Function, uses_scratch: bool, hidden: HiddenUse) -> Kernel {
        let mut args: Vec<hsa::KernelArg> =
            func.signature.kernel_args.iter().map(arguments::explicit).collect();
        let mut kernarg_align = func.signature.kernel_args.iter().map(|arg| arg.align).max().unwrap_or(4);
        let mut kernarg_bytes = explicit_bytes(func).next_multiple_of(4);
        if find(dag, SystemValue::HiddenArgPtr).is_some() {
            args.extend(arguments::hidden(dag, hidden, self.hidden_offset, self.has_dynamic_lds));
            (kernarg_bytes, kernarg_align) =
                (self.hidden_offset + hsa::HIDDEN_ARGS_BYTES, kernarg_align.max(hsa::HIDDEN_ARGS_ALIGN));
        }
        Kernel {
            inputs: KernelInputs { scratch: uses_scratch, ..self.inputs },
            args,
            kernarg_bytes,
            kernarg_align,
            max_workgroup_size: dag.attributes.workgroup_lanes(),
            required_workgroup_size: func.attributes.workgroup_size,
            uniform_workgroups: func.attributes.uniform_workgroups,
            kind: match func.attributes.role {
                KernelRole::Normal => None,
                KernelRole::Init => Some(KernelKind::Init),
                KernelRole::Fini => Some(KernelKind::Fini),
            },
            workgroup_size_hint: func.attributes.workgroup_size_hint,
            vector_hint: arguments::text(&func.signature.vector_hint),
        }
    }
}

/// What the function itself reads of the hidden arguments.
pub(crate) fn hidden_use(dag: &Dag) -> HiddenUse {
    find(dag, SystemValue::HiddenArgPtr).map(|pointer| HiddenUse::of(dag, pointer)).unwrap_or_default()
}

/// The lanes that must fit on one compute unit together.
pub(crate) fn workgroup_size(dag: &Dag) -> u32 {
    dag.attributes.resident_lanes(dag.convention, dag.target.wave_size().lanes())
}

pub(crate) fn mode(func: &Function, target: Target) -> Mode {
    let float = float_mode(&func.attributes);
    Mode { float, ieee: func.attributes.ieee, wgp: !target.cu_mode(), ..Mode::kernel(target.wave_size()) }
}

fn float_mode(attributes: &Attributes) -> FloatMode {
    // Bit 0 lets denormals in, and bit 1 lets them out.
    let bits = |mode: Denormals| u8::from(!mode.flushes_inputs()) | u8::from(!mode.flushes_outputs()) << 1;
    let (denorm_32, denorm_16_64) = (bits(attributes.f32_denormals), bits(attributes.f16_f64_denormals));
    let [round_32, round_16_64] = [attributes.f32_toward_zero, attributes.f16_f64_toward_zero]
        .map(|toward_zero| if toward_zero { Rounding::TowardZero } else { Rounding::Nearest } as u8);
    FloatMode { round_32, round_16_64, denorm_32, denorm_16_64 }
}

fn explicit_bytes(func: &Function) -> u32 {
    func.signature
        .kernel_args
        .iter()
        .map(|arg| arg.offset.saturating_add(arg.size).min(1 << 30))
        .max()
        .unwrap_or(0)
}
