//! The functions that a program calls. They come in families of one signature, so that one indirect call can reach
//! any member. A function calls only earlier families, and its own while it has fuel.

use wavesmith_ir::op::Space;
use wavesmith_ir::{
    Attributes, Builder, Convention, FuncId, Function, Global, GlobalId, Inlining, Linkage, Module, Passing,
    Relocation, Symbol, Type, Value,
};

use wavesmith_isa::Feature;

use super::{Anchors, Class, Context, Shared, Writer};
use crate::Features;

/// Results go in registers only.
const RESULT_DWORDS: u32 = 32;
/// The entries of a family's table.
pub(super) const TABLE_LENGTH: u32 = 4;

/// Functions with the same parameters, in the order of these fields.
#[derive(Clone, Debug)]
pub(super) struct Family {
    /// How the anchors that all work-items share are passed. Without them, a function reads the launch's values.
    pub anchors: Option<Passing>,
    /// The sizes of the variables that it takes by pointer.
    pub variables: Vec<u32>,
    /// It takes a count of how much deeper it may call its own family.
    pub has_fuel: bool,
    /// It takes the address of `LOCAL_BYTES` of private memory.
    pub borrows: bool,
    pub params: Vec<(Class, Passing)>,
    pub returns: Vec<Class>,
    pub convention: Convention,
    pub is_convergent: bool,
    /// It may hold barriers.
    pub needs_lockstep: bool,
    pub members: Vec<FuncId>,
    /// The prototype for indirect calls, and a table of the members' addresses.
    pub indirect: Option<(FuncId, GlobalId)>,
    /// An estimate of the instructions that a call runs.
    pub work: u32,
}

impl Shared {
    /// Whether an entry point that keeps its calls is compiled as a kernel, and not as a compute shader.
    pub(super) fn is_kernel(&self) -> bool {
        self.target.has_feature(Feature::Hsa)
    }

    fn chance(&mut self, needs: Features, percent: u32) -> bool {
        self.keeps_calls && self.features.contains(needs) && self.rng.u32(..100) < percent
    }
}

pub(super) fn write_callees(module: &mut Module, shared: &mut Shared, attributes: Attributes) {
    let count = match shared.keeps_calls {
        _ if !shared.features.contains(Features::CALLS) => 0,
        true => shared.rng.u32(1..5),
        false => shared.rng.u32(..3) + u32::from(shared.is_spirv),
    };
    for _ in 0..count {
        let mut family = choose_family(shared);
        let is_indirect = shared.chance(Features::INDIRECT, 40);
        if is_indirect {
            let mut prototype = Function::new(module.functions.next_key().to_string(), family.convention);
            prototype.linkage = Linkage::Prototype;
            declare_params(&mut prototype, &family);
            family.indirect = Some((module.functions.push(prototype), module.globals.next_key()));
        }
        let first = module.functions.next_key().as_u32();
        let size = if is_indirect || family.has_fuel { shared.rng.u32(1..4) } else { 1 };
        family.members = (first..first + size).map(FuncId::from_u32).collect();
        if is_indirect {
            module.globals.push(table(&family.members));
        }
        let mut work = 0;
        for &id in &family.members {
            let mut func = Function::new(id.to_string(), family.convention);
            func.attributes = choose_attributes(shared, attributes);
            work += write_body(&mut func, shared, &family);
            module.functions.push(func);
        }
        family.work = if family.has_fuel { 3 * work } else { work };
        shared.families.push(family);
    }
}

fn table(members: &[FuncId]) -> Global {
    let entry = |(index, &id): (u64, &FuncId)| Relocation {
        offset: 8 * index,
        target: Symbol::Function(id),
        ..Relocation::default()
    };
    Global {
        name: format!("table_of_{}", members[0]),
        space: Space::Constant,
        size: (8 * TABLE_LENGTH).into(),
        align: 8,
        read_only: true,
        relocations: (0..u64::from(TABLE_LENGTH)).zip(members.iter().cycle()).map(entry).collect(),
        ..Global::default()
    }
}

fn choose_attributes(shared: &mut Shared, of_entry_point: Attributes) -> Attributes {
    let inlining = match shared.rng.u32(..10) {
        _ if !shared.keeps_calls => Inlining::Always,
        0 | 1 => Inlining::ByCost,
        _ => Inlining::Never,
    };
    match shared.chance(Features::empty(), 50) {
        true => Attributes { inlining, workgroup_size: None, max_workgroup_size: None, ..of_entry_point },
        false => Attributes { inlining, ..of_entry_point },
    }
}

fn choose_family(shared: &mut Shared) -> Family {
    let any = Features::empty();
    // A shader calls no others.
    let is_graphics = shared.chance(any, if shared.is_kernel() { 10 } else { 100 });
    let (mixes_passing, scalar_percent) = (shared.chance(any, 40), [15, 15, 80][shared.rng.usize(..3)]);
    let [param_count, return_count] = [4, 3].map(|few| match shared.chance(Features::PRESSURE, 25) {
        true => shared.rng.u32(..50),
        false => shared.rng.u32(..few),
    });
    let param = |_| match shared.class() {
        class @ Class::Int(_) if mixes_passing && shared.chance(any, scalar_percent) => {
            (class, Passing::Scalar)
        }
        class if mixes_passing && shared.chance(any, 25) => (class, Passing::Stack),
        class => (class, Passing::Vector),
    };
    let params = (0..param_count).map(param).collect();
    let mut room = RESULT_DWORDS;
    let fits =
        |class: &Class| room.checked_sub(class.ty().bytes().div_ceil(4)).map(|left| room = left).is_some();
    let mut returns = (0..return_count).map(|_| shared.class()).take_while(fits).collect();
    // The same results allow a tail call.
    if let Some(earlier) = shared.rng.choice(&shared.families).cloned().filter(|_| shared.chance(any, 40)) {
        returns = earlier.returns;
    }
    let (is_convergent, has_fuel) = (shared.rng.bool(), shared.chance(Features::RECURSION, 30));
    let passing = if shared.chance(any, 30) { Passing::Scalar } else { Passing::Vector };
    Family {
        anchors: (is_graphics || !shared.chance(any, 35)).then_some(passing),
        variables: Writer::variable_sizes(shared, 2),
        has_fuel,
        borrows: shared.chance(Features::PRIVATE, 40),
        params,
        returns,
        convention: if is_graphics { Convention::GraphicsFunction } else { Convention::Function },
        is_convergent,
        needs_lockstep: is_convergent && !has_fuel && !is_graphics && shared.chance(Features::BARRIERS, 40),
        members: Vec::new(),
        indirect: None,
        work: 0,
    }
}

/// The values of a family's parameters, but for its variables.
struct Params {
    anchors: Option<Anchors>,
    fuel: Option<Value>,
    borrowed: Option<Value>,
    others: Vec<Value>,
}

/// A program for SPIR-V has its variables among these too: `between` adds them.
fn declare_params_around(
    func: &mut Function,
    family: &Family,
    between: impl FnOnce(&mut Function),
) -> Params {
    let add = |func: &mut Function, ty, passing| {
        func.signature.passing.resize(func[Function::ENTRY].params.len(), Passing::Vector);
        func.signature.passing.push(passing);
        func.add_param(Function::ENTRY, ty)
    };
    let anchors = family.anchors.map(|passing| {
        let param = |(ty, is_shared)| add(func, ty, if is_shared { passing } else { Passing::Vector });
        Anchors::from_values(Anchors::TYPES.map(param))
    });
    between(func);
    let [fuel, borrowed] =
        [family.has_fuel, family.borrows].map(|has| has.then(|| add(func, Type::B32, Passing::Vector)));
    let others = family.params.iter().map(|&(class, passing)| add(func, class.ty(), passing)).collect();
    if func.signature.passing.iter().all(|&passing| passing == Passing::Vector) {
        func.signature.passing.clear();
    }
    func.signature.returns = family.returns.iter().map(|class| class.ty()).collect();
    Params { anchors, fuel, borrowed, others }
}

fn declare_params(func: &mut Function, family: &Family) {
    declare_params_around(func, family, |_| {});
}

/// Gives an estimate of the instructions that a call runs, without its recursion.
fn write_body(func: &mut Function, shared: &mut Shared, family: &Family) -> u32 {
    let mut in_memory = Vec::new();
    let receive = |func: &mut Function| in_memory = shared.receive_variables(func, &family.variables);
    let params = declare_params_around(func, family, receive);
    let features = shared.features;
    if family.convention == Convention::GraphicsFunction {
        // On some processors the apertures are among the launch's values.
        shared.features -= Features::FLAT;
    }
    let mut code = Builder::new(func, Function::ENTRY);
    let anchors = params.anchors.unwrap_or_else(|| Anchors::of_launch(&mut code, shared.group));
    let mut writer = Writer::new(code, shared, anchors);
    (writer.in_memory, writer.borrowed) = (in_memory, params.borrowed);
    writer.recursion = params.fuel.map(|fuel| (family.clone(), fuel));
    for (&value, &(class, passing)) in params.others.iter().zip(&family.params) {
        writer.declare(value, class, passing == Passing::Scalar);
    }
    writer.context = Context {
        unconverged: !family.is_convergent,
        lockstep: family.needs_lockstep,
        repeats: 6,
        depth: 3,
        ..writer.context
    };
    // Work-items that returned early would miss a barrier.
    writer.returns = (!family.needs_lockstep).then(|| family.returns.clone());
    let variables = if writer.shared.chance(Features::PRESSURE, 25) { 16 + writer.below(70) } else { 0 };
    writer.declare_variables(variables as usize);
    writer.initialize_private(false);
    let size = 5 + writer.below(if writer.shared.is_spirv { 70 } else { 35 });
    writer.statements(size / 2);
    let ends_in_recursion = family.has_fuel && writer.chance(30);
    if family.needs_lockstep {
        writer.exchange();
    } else if !ends_in_recursion {
        writer.recurse();
    }
    writer.statements(size / 2);
    if writer.shared.keeps_calls && writer.chance(85) {
        writer.keep_variables();
    }
    if ends_in_recursion {
        writer.return_by_recursion();
    } else if !family.needs_lockstep && writer.has(Features::ESCAPES) && writer.chance(30) {
        writer.return_on_both_arms(&family.returns);
    } else {
        writer.return_from_function(&family.returns);
    }
    let work = writer.work_of_calls / 6 + func.inst_count() as u32;
    shared.features = features;
    work
}
