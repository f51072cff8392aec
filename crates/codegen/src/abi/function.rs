//! What calls ask of a function's registers and frame, whether it makes them or is their target.

use wavesmith_ir::op::{Axis, SystemValue};
use wavesmith_ir::{Attributes, Convention, Function, LaunchValues, Op, Terminator};
use wavesmith_isa::Feature;

use super::{Callees, Launch, can_abort, find, float_mode};
use crate::analysis::variables::VariableLayout;
use crate::dag::{Dag, Kind};
use crate::mir::convention::{self, CallSgprs, RETURN_ADDRESS, STACK_POINTER};
use crate::mir::{self, DescriptorSource};
use crate::{Error, Limit, Result};

/// Beside those that a convention names: one for spilled SGPRs, and one to work with.
const SPARE_VGPRS: u32 = 2;

impl Launch {
    /// The values that a caller passes on.
    pub(super) fn assign_passed(&mut self, dag: &Dag) {
        self.frame.callable = true;
        self.frame.descriptor =
            (!dag.target.has_feature(Feature::ArchitectedScratch)).then_some(DescriptorSource::Caller);
        self.aborts_by_queue = dag.is_hsa && dag.target.has_feature(Feature::TrapQueueBug) && can_abort(dag);
        if dag.target.has_feature(Feature::ArchitectedSgprs) {
            self.assign_group_ids(dag);
        }
        if dag.convention != Convention::Function {
            return;
        }
        for value in LaunchValues::all().values() {
            convention::launch_register(value).into_iter().for_each(|reg| self.assign(value, reg, 0, 32));
        }
        for &axis in Axis::ALL {
            let bits = convention::LOCAL_ID_BITS;
            self.assign(SystemValue::local_id(axis), convention::LOCAL_IDS, bits * axis as u32, bits);
        }
    }

    /// What only a function with a handle does.
    pub(super) fn plan_handle(&mut self, func: &Function) {
        let attributes = &func.attributes;
        if !attributes.has_handle {
            return;
        }
        self.frame.never_returns =
            !func.blocks.values().any(|it| matches!(it.terminator, Terminator::Return(_)));
        let [f32_denormals, f16_f64_denormals] = Attributes::DENORMALS_AT_HANDLES;
        let callers = Attributes { f32_denormals, f16_f64_denormals, ..Attributes::default() };
        let modes = [attributes, &callers].map(|it| float_mode(it).bits().into());
        if modes[0] != modes[1] {
            self.frame.switches_float_mode = true;
            [self.frame.float_mode, self.frame.callers_float_mode] = modes;
        }
    }

    /// Whether the function or a callee may touch scratch, beyond what allocation spills.
    pub(super) fn plan_stack(&mut self, dag: &Dag, layout: &VariableLayout, callees: &Callees) {
        let uses_scratch = |site: &crate::dag::CallSite| {
            dag.op_of(site.node).and_then(|op| callees.of(op)).is_none_or(|summary| summary.uses_scratch)
        };
        self.callees_use_scratch = dag.calls.iter().any(uses_scratch);
        self.frame.is_dynamic = layout.is_dynamic;
        self.frame.has_stack = layout.reads_stack_pointer || dag.calls.iter().any(|site| !site.is_tail);
        if dag.convention.is_entry() {
            self.frame.has_stack = layout.reads_stack_pointer || self.callees_use_scratch;
            self.frame.bytes = self.frame.bytes.max(4 * u32::from(self.frame.has_stack));
        }
    }

    /// Callers pass only what the function's attributes ask for.
    pub(super) fn check_passed(&self, dag: &Dag, func: &Function) -> Result<()> {
        let is_direct = |site: &crate::dag::CallSite| matches!(dag.op_of(site.node), Some(Op::Call(_)));
        if self.frame.switches_float_mode && dag.calls.iter().any(is_direct) {
            return Err(Error::unsupported(
                "a direct call from a function with a handle and modes of its own",
                func.loc,
            ));
        }
        let is_read =
            |value| find(dag, value).is_some() || (value == SystemValue::QueuePtr && self.aborts_by_queue);
        let mut missing = (LaunchValues::all() - func.attributes.launch_values).values();
        match missing.find(|&value| dag.convention == Convention::Function && is_read(value)) {
            Some(value) => Err(Error::internal(format!("it reads `{value}`, which its callers do not pass"))),
            None => Ok(()),
        }
    }

    /// The SGPRs and the VGPRs up to the last that a convention names here.
    pub(super) fn named_by_convention(dag: &Dag, machine: &mir::Function) -> (u32, u32) {
        if dag.convention.is_entry() && dag.calls.is_empty() && !machine.frame.has_stack {
            return (0, 0);
        }
        let inputs =
            dag.launch_values.iter().filter(|&&node| dag.is_live(node)).map(|&node| match dag[node].kind {
                Kind::Input(reg) => reg,
                _ if !dag.convention.is_entry() && dag.is_divergent(node) => convention::LOCAL_IDS,
                _ => STACK_POINTER,
            });
        let passed = dag.calls.iter().flat_map(|site| site.sources.iter().chain(&site.results));
        let named = inputs.chain(passed.chain(&machine.outputs).copied());
        let vgprs = named.filter_map(|reg| reg.as_vgpr()).max().map_or(0, |last| u32::from(last) + 1);
        (CallSgprs::default().end(), vgprs + SPARE_VGPRS)
    }

    /// Keeps the registers of the stack and of the return from allocation.
    pub(super) fn keep_stack_registers(
        machine: &mut mir::Function,
        (sgprs, vgprs): (u32, u32),
    ) -> Result<()> {
        if machine.max_sgprs < sgprs {
            let special = machine.special_sgprs();
            return Err(Limit::Sgprs { needed: sgprs + special, limit: machine.max_sgprs + special }.into());
        }
        if machine.max_vgprs < vgprs {
            return Err(Limit::Vgprs { needed: vgprs, limit: machine.max_vgprs }.into());
        }
        if sgprs > 0 {
            let mut kept = machine.frame.stack_registers();
            if machine.frame.callable {
                kept.insert(RETURN_ADDRESS.range(2));
            }
            machine.kept.extend(kept.iter());
        }
        Ok(())
    }
}
