//! Replaces the ray queries of a shader by their searches.
//!
//! It needs the shader's calls inlined, so that the address of each query leads to its slot. Queries that are never
//! under way together share a stack. Stacks are in LDS while a compute or task shader has room, and else in scratch memory.

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;
use wavesmith_ir::op::stage::{RAY_BYTES, RayAction, RayOp};
use wavesmith_ir::op::{Axis, Space, StageOp, SystemValue};
use wavesmith_ir::shader::{Shader, ShaderStage};
use wavesmith_ir::{Block, Builder, Function, Global, Inst, Module, Op, Slot, Terminator, Type, Value};
use wavesmith_isa::Target;

use super::{KnownRay, Stack, Traversal, format, require};
use crate::description::{Pipeline, Rays};
use crate::{Error, Result, within};

/// No variable in LDS is padded further than to this.
const LDS_ALIGN: u64 = 16;
/// A search expands to some hundred instructions, and the other operations to tens.
const MAX_SEARCHES: u64 = 1 << 10;
const MAX_OPERATIONS: u64 = 1 << 16;

/// A slot with queries.
struct Variable {
    /// At most so many.
    count: u32,
    /// What holds of all rays that start in it.
    known: Option<KnownRay>,
}

/// One operation, with the index of its variable.
struct Use {
    block: Block,
    action: RayAction,
    variable: usize,
}

pub fn lower_queries(shader: &mut Shader, pipeline: &Pipeline, target: Target) -> Result<()> {
    if !std::mem::take(&mut shader.interface.has_ray_queries) {
        return Ok(());
    }
    require(target, "ray queries")?;
    let has_lds = matches!(shader.interface.stage, ShaderStage::Compute | ShaderStage::Task);
    let mut func = std::mem::replace(shader.function_mut(), Function::new("", Default::default()));
    let (variables, uses) = survey(&func)?;
    let searches = uses.iter().filter(|it| it.action == RayAction::Proceed).count();
    within(searches as u64, MAX_SEARCHES, "the number of OpRayQueryProceedKHR after inlining")?;
    within(uses.len() as u64, MAX_OPERATIONS, "the number of operations on ray queries after inlining")?;
    let shares = share_stacks(&func, &variables, &uses);

    // The stacks are set up before all else.
    let own = std::mem::take(&mut func[Function::ENTRY].insts);
    let mut code = Builder::new(&mut func, Function::ENTRY);
    let stacks =
        place_stacks(&mut code, &mut shader.module, &variables, &shares, &pipeline.rays, target, has_lds);
    func[Function::ENTRY].insts.extend(own);

    let mut uses = uses.iter().peekable();
    while let Some(block) = uses.peek().map(|it| it.block) {
        expand_block(&mut func, block, |code, op, args| {
            let index = uses.next().map_or(0, |it| it.variable);
            let (Variable { count, known, .. }, mut stack) = (&variables[index], stacks[index]);
            if *count > 1 && op.action == RayAction::Start {
                let element = element_at(code, args[0]);
                stack = stack.element(code, element);
            }
            Traversal { target, stack, known: known.unwrap_or_default() }
        });
    }
    func.resolve_aliases();
    *shader.function_mut() = func;
    Ok(())
}

fn ray_op(func: &Function, inst: Inst) -> Option<RayOp> {
    match func[inst].op {
        Op::Stage(StageOp::Ray(op)) => Some(op),
        _ => None,
    }
}

/// The slot that `address` points into. `visit` sees each offset on the way there.
fn slot_of(func: &Function, mut address: Value, mut visit: impl FnMut(Value)) -> Option<Slot> {
    loop {
        let inst = func.producer(func.resolve(address))?;
        match (func[inst].op, func.args(inst)) {
            (Op::SlotAddr(slot), _) => return Some(slot),
            (Op::PtrAdd, &[base, offset]) => {
                visit(offset);
                address = base;
            }
            _ => return None,
        }
    }
}

/// A number that the query at `address` shares with no other in its slot.
fn element_at(code: &mut Builder, address: Value) -> Value {
    let mut offsets = SmallVec::<[Value; 4]>::new();
    slot_of(code.func, address, |offset| offsets.push(offset));
    let zero = code.u32(0);
    let offset = offsets.into_iter().fold(zero, |sum, offset| code.op(Op::IAdd, &[sum, offset]));
    code.op_imm(Op::UDiv, offset, RAY_BYTES.into())
}

/// Gives the uses in the order of the blocks.
fn survey(func: &Function) -> Result<(Vec<Variable>, Vec<Use>)> {
    let (mut variables, mut uses, mut numbers) = (Vec::new(), Vec::new(), vec![None; func.slots.len()]);
    for (block, data) in &func.blocks {
        for (inst, op) in data.insts.iter().filter_map(|&inst| Some((inst, ray_op(func, inst)?))) {
            let Some(slot) = slot_of(func, func.args(inst)[0], drop) else {
                return Err(Error::Unsupported("a variable pointer to a ray query is not supported".into()));
            };
            let variable = *numbers[slot.index()].get_or_insert_with(|| {
                variables.push(Variable { count: func.slots[slot].size / RAY_BYTES, known: None });
                variables.len() - 1
            });
            if op.action == RayAction::Start {
                let (new, known) = (KnownRay::of(func, func.args(inst)[3]), &mut variables[variable].known);
                *known = Some(known.map_or(new, |earlier| earlier.either(new)));
            }
            uses.push(Use { block, action: op.action, variable });
        }
    }
    Ok((variables, uses))
}

/// For each variable, the number of the stack that it shares. Arrays have their own, as have all after the 64th.
///
/// A stack is in use where a `Proceed` of its query may follow with no `Start` before it.
fn share_stacks(func: &Function, variables: &[Variable], uses: &[Use]) -> Vec<Option<usize>> {
    let bit = |index: usize| if variables[index].count == 1 && index < 64 { 1u64 << index } else { 0 };
    let mut conflicts = vec![0u64; variables.len()];
    let mut live_in = SecondaryMap::<Block, u64>::with_capacity(func.blocks.len());
    let mut changed = variables.len() > 1;
    while std::mem::take(&mut changed) {
        let mut uses = uses.iter().rev().peekable();
        for (block, data) in func.blocks.iter().rev() {
            let mut live = data.terminator.successors().fold(0, |live, next| live | live_in[next]);
            while let Some(&Use { action, variable, .. }) = uses.next_if(|it| it.block == block) {
                match action {
                    RayAction::Start => live &= !bit(variable),
                    RayAction::Proceed => live |= bit(variable),
                    _ => continue,
                }
                conflicts[variable] |= live;
            }
            changed |= std::mem::replace(&mut live_in[block], live) != live;
        }
    }
    // For each stack, those that use it and those that they conflict with.
    let mut stacks = Vec::<(u64, u64)>::new();
    let mut share = |index: usize| {
        let is_free =
            |&(users, others): &(u64, u64)| users & conflicts[index] == 0 && others & bit(index) == 0;
        let number = stacks.iter().position(is_free).unwrap_or(stacks.len());
        stacks.resize(stacks.len().max(number + 1), (0, 0));
        stacks[number] = (stacks[number].0 | bit(index), stacks[number].1 | conflicts[index]);
        number
    };
    (0..variables.len()).map(|index| (bit(index) != 0).then(|| share(index))).collect()
}

/// This lane's number in its workgroup.
fn thread(code: &mut Builder) -> Value {
    let (size, zero) = (code.func.attributes.workgroup_size.unwrap_or([1; 3]), code.u32(0));
    [Axis::Z, Axis::Y, Axis::X].into_iter().filter(|&axis| size[axis as usize] > 1).fold(
        zero,
        |index, axis| {
            let scaled = code.op_imm(Op::IMul, index, size[axis as usize].into());
            let id = code.op(Op::System(SystemValue::local_id(axis)), &[]);
            code.op(Op::IAdd, &[scaled, id])
        },
    )
}

/// The stack of each variable.
fn place_stacks(
    code: &mut Builder,
    module: &mut Module,
    variables: &[Variable],
    shares: &[Option<usize>],
    rays: &Rays,
    target: Target,
    has_lds: bool,
) -> Vec<Stack> {
    let count = shares.iter().flatten().max().map_or(0, |&last| last as u32 + 1);
    let in_lds = module.globals.values().filter(|global| global.space == Space::Lds);
    let used = in_lds.map(|it| it.size.next_multiple_of(LDS_ALIGN)).sum::<u64>().min(u32::MAX.into()) as u32;
    let room = target.lds_size().saturating_sub(used).min(rays.lds_bytes.unwrap_or(u32::MAX));
    let bytes = |entries| Stack::lds_bytes(code.func.attributes.workgroup_lanes(), entries);
    // Several large stacks cost waves, but one wide node can fill a small one.
    let is_ample = (count == 1 || format::is_wide(target)) && count * bytes(Rays::MANY_ENTRIES) <= room;
    let entries = rays.stack_entries.unwrap_or(if is_ample { Rays::MANY_ENTRIES } else { Rays::FEW_ENTRIES });
    let bytes = bytes(entries);
    let fitting = if has_lds { count.min(room / bytes) } else { 0 };

    let mut shared = Vec::with_capacity(count as usize);
    if fitting > 0 {
        let (name, size, align) = ("ray.stacks".to_owned(), (fitting * bytes).into(), LDS_ALIGN as u32);
        let global =
            module.globals.push(Global { name, space: Space::Lds, size, align, ..Global::default() });
        let (start, thread) = (code.typed(Op::GlobalAddr(global), Type::B32, &[]), thread(code));
        let is_in_reach = format::is_wide(target) || used + fitting * bytes <= Stack::NARROW_REACH;
        shared.extend((0..fitting).map(|index| {
            let address = code.op_imm(Op::PtrAdd, start, (index * bytes).into());
            match is_in_reach {
                true => Stack::in_lds(code, target, address, thread, entries),
                false => Stack::in_any_lds(code, address, thread, entries),
            }
        }));
    }
    shared.extend((fitting..count).map(|_| Stack::in_scratch(code, rays.entries(), 1)));
    let stack = |(variable, share): (&Variable, &Option<usize>)| {
        share.map_or_else(|| Stack::in_scratch(code, rays.entries(), variable.count), |number| shared[number])
    };
    variables.iter().zip(shares).map(stack).collect()
}

/// Expands each operation in `block`, as `traversal` says.
fn expand_block(
    func: &mut Function,
    block: Block,
    mut traversal: impl FnMut(&mut Builder, RayOp, &[Value]) -> Traversal,
) {
    let data = &mut func[block];
    let (insts, terminator) = (std::mem::take(&mut data.insts), std::mem::take(&mut data.terminator));
    // A loop's merge block stays with its header, and a branch's goes with the branch.
    let heads_loop = data.continue_at.is_some();
    let merge = data.merge.take_if(|_| !heads_loop && matches!(terminator, Terminator::Branch(..)));
    let mut code = Builder::new(func, block);
    for inst in insts {
        let Some(op) = ray_op(code.func, inst) else {
            code.keep(inst);
            continue;
        };
        code.loc = code.func[inst].loc;
        let args = SmallVec::<[Value; 16]>::from_slice(code.func.args(inst));
        let new = traversal(&mut code, op, &args).emit(&mut code, op, &args);
        code.func.results(inst).zip(new).for_each(|(old, new)| code.func.replace(old, new));
    }
    let last = &mut code.func[code.block];
    (last.terminator, last.merge) = (terminator, merge.or(last.merge));
}
