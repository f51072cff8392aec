//! Who may call whom in the finished object, and the attributes that follow from it.

use cranelift_entity::SecondaryMap;
use wavesmith_codegen as codegen;
use wavesmith_codegen::Callers;
use wavesmith_ir::analysis::{CallGraph, Component, components};
use wavesmith_ir::{Attributes, Convention, FuncId, LaunchValues, Linkage, Module};
use wavesmith_isa::Target;

use crate::compiler::in_mode_of;
use crate::source::Source;

pub(super) struct Graph {
    pub calls: CallGraph,
    /// The functions and entry points that get code, and call or are called.
    pub members: Vec<FuncId>,
    /// Stands for the target of an indirect call. It leads to every function that can be one.
    pub any: FuncId,
    /// Callees first.
    pub components: Vec<Component>,
    edges: SecondaryMap<FuncId, Vec<FuncId>>,
    /// Whether a call of it may run code that is not in this object.
    foreign: SecondaryMap<FuncId, bool>,
    is_open: bool,
}

/// What the entry points that reach a function allow it.
#[derive(Clone, Copy, PartialEq)]
struct Limits {
    lanes: u32,
    /// The size of every workgroup, if there is only one.
    size: Option<[u32; 3]>,
    waves: u32,
    cu_mode: bool,
    callers: Callers,
}

impl Limits {
    fn of(convention: Convention, attributes: &Attributes, machine: Target) -> Limits {
        let (lanes, machine) =
            (caller_lanes(convention, attributes, machine), in_mode_of(convention, attributes, machine));
        let waves = machine.min_waves_for_workgroup(lanes).max(attributes.min_waves.unwrap_or(1));
        let kernels = convention == Convention::Kernel;
        let callers = Callers { kernels, shaders: convention.is_entry() && !kernels };
        Limits { lanes, size: attributes.workgroup_size, waves, cu_mode: machine.cu_mode(), callers }
    }

    /// Code for a workgroup that spans two compute units is right on one, too.
    fn join(self, other: Limits) -> Limits {
        Limits {
            lanes: self.lanes.max(other.lanes),
            size: self.size.filter(|_| self.size == other.size),
            waves: self.waves.max(other.waves),
            cu_mode: self.cu_mode && other.cu_mode,
            callers: Callers {
                kernels: self.callers.kernels || other.callers.kernels,
                shaders: self.callers.shaders || other.callers.shaders,
            },
        }
    }
}

/// The lanes of the group that runs a function. One that is exported may be called from any workgroup.
pub(super) fn caller_lanes(convention: Convention, attributes: &Attributes, machine: Target) -> u32 {
    if convention.is_entry() {
        attributes.resident_lanes(convention, machine.wave_size().lanes())
    } else {
        attributes.workgroup_lanes()
    }
}

/// The waves that the registers of a function must leave room for.
pub(super) fn waves_needed(convention: Convention, attributes: &Attributes, machine: Target) -> u32 {
    Limits::of(convention, attributes, machine).waves
}

impl Graph {
    pub fn new(source: &Source<'_>, calls: CallGraph, members: impl Iterator<Item = FuncId>) -> Graph {
        let (functions, is_open) = (&source.module.functions, source.is_open);
        let any = functions.next_key();
        let (mut edges, mut foreign) = (SecondaryMap::<_, Vec<_>>::new(), SecondaryMap::new());
        for &id in calls.functions() {
            let (node, linkage) = (&calls[id], functions[id].linkage);
            foreign[id] = !linkage.has_body() || is_open && !linkage.is_final();
            edges[id].clone_from(&node.callees);
            // Foreign code may call back.
            edges[id].extend((node.calls_indirectly || foreign[id]).then_some(any));
            edges[id].sort_unstable();
            edges[id].dedup();
            if node.is_address_taken && !functions[id].signature.convention.is_entry() {
                edges[any].push(id);
            }
        }
        // With no target here, the host must have brought the address.
        edges[any].extend(source.exported_functions());
        foreign[any] = is_open || edges[any].is_empty();
        let members: Vec<FuncId> = members.collect();
        let components = components(&[&members[..], &[any]].concat(), |id| &edges[id]);
        Graph { calls, members, any, components, edges, foreign, is_open }
    }

    pub fn callees(&self, id: FuncId) -> &[FuncId] {
        &self.edges[id]
    }

    pub fn is_foreign(&self, id: FuncId) -> bool {
        self.foreign[id]
    }

    /// Whether code outside the object may call it.
    pub fn has_foreign_callers(&self, module: &Module, id: FuncId) -> bool {
        let function = &module.functions[id];
        let is_named = function.linkage.is_public() || !function.aliases.is_empty();
        self.is_open && is_named
            || function.attributes.has_handle
            || self.calls[id].is_address_taken && self.foreign[self.any]
    }

    /// Gives each function, declaration and prototype the launch values that a call of it must pass.
    pub fn settle_launch_values(&self, module: &mut Module, machine: Target) {
        let mut read = SecondaryMap::<FuncId, LaunchValues>::new();
        for Component { members, .. } in &self.components {
            let mut all = LaunchValues::empty();
            for &id in members {
                read[id] = match module.functions.get(id) {
                    Some(function) if self.foreign[id] => !function.attributes.unused_launch_values,
                    None if self.foreign[id] => LaunchValues::all(),
                    _ => LaunchValues::empty(),
                };
                if let Some(function) = module.functions.get(id).filter(|it| it.linkage.has_body()) {
                    let operations = self.calls[id].operations(function);
                    read[id] |= operations.map(|op| codegen::launch_values_read(op, machine)).collect();
                }
                all |= read[id];
            }
            // What a declaration promises holds for all that it calls.
            let is_seen = |&id: &FuncId| module.functions.get(id).is_none_or(|it| it.linkage.has_body());
            let seen = || members.iter().copied().filter(is_seen);
            all |= seen().flat_map(|id| &self.edges[id]).map(|&callee| read[callee]).collect();
            seen().for_each(|id| read[id] = all);
        }
        for (id, function) in &mut module.functions {
            if function.signature.convention != Convention::GraphicsFunction {
                let source = if function.linkage == Linkage::Prototype { self.any } else { id };
                function.attributes.launch_values = read[source];
            }
            // Only a call by name from or to another object must place scalar parameters as llc does.
            let is_shared = function.linkage.is_undefined() || (self.is_open && function.linkage.is_public());
            if !is_shared || self.calls[id].is_address_taken {
                function.attributes.omitted_values = LaunchValues::empty();
            }
        }
    }

    /// Holds each function to what all the entry points that reach it allow, and gives the kinds of those.
    pub fn settle_limits(&self, module: &mut Module, machine: Target) -> SecondaryMap<FuncId, Callers> {
        let mut limits = SecondaryMap::<FuncId, Option<Limits>>::new();
        let own = |module: &Module, id: FuncId| {
            let function = &module.functions[id];
            Limits::of(function.signature.convention, &function.attributes, machine)
        };
        for &id in &self.members {
            let is_entry = module.functions[id].signature.convention.is_entry();
            limits[id] = (is_entry || self.has_foreign_callers(module, id)).then(|| own(module, id));
        }
        for Component { members, .. } in self.components.iter().rev() {
            let Some(all) = members.iter().filter_map(|&id| limits[id]).reduce(Limits::join) else {
                continue;
            };
            for &id in members {
                for &reached in self.edges[id].iter().chain([&id]) {
                    limits[reached] = Some(limits[reached].map_or(all, |known| known.join(all)));
                }
            }
        }
        let mut all_callers = SecondaryMap::new();
        for &id in &self.members {
            let function = &mut module.functions[id];
            if let Some(Limits { lanes, size, waves, cu_mode, callers }) = limits[id]
                && !function.signature.convention.is_entry()
            {
                let attributes = &mut function.attributes;
                (attributes.max_workgroup_size, attributes.min_waves) = (Some(lanes), Some(waves));
                (attributes.workgroup_size, attributes.cu_mode) = (size, cu_mode);
                all_callers[id] = callers;
            }
        }
        all_callers
    }
}
