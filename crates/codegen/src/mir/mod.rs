//! Machine IR: the target's instructions in SSA form, with one value for each dword, and from allocation on
//! a `program` on registers.
//!
//! Two graphs share the blocks. The *lane* graph is the path of one lane: a divergent `if` goes to one arm and
//! then to the join. The *wave* graph is the path of the program counter, which visits both arms. VGPRs are live
//! along the first, and scalar values along the second. In both, no edge is critical, and only an edge that is
//! its block's only one carries arguments. Blocks are numbered in layout order, each loop's blocks together, and
//! only a loop's back edge goes backwards. A block without predecessors, other than block 0, is not in that graph.
//!
//! Until `masks` has run, the wave graph is empty, and is implied by each block's `Plan`; all parameters
//! are on the lane graph, and no instruction sets EXEC for a branch. Afterwards scalar parameters are on the wave
//! graph, and the `TAIL` of a block sets EXEC for its successor.

mod assembly;
mod call;
pub(crate) mod convention;
pub(crate) mod dual;
mod frame;
mod inst;
mod legal;
mod lists;
pub(crate) mod mask_op;
mod phase;
pub(crate) mod pieces;
pub mod program;
pub(crate) mod rays;
pub mod registers;
pub mod text;
mod verify;
mod verify_program;
pub(crate) mod waterfall;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use smallvec::SmallVec;
pub use wavesmith_ir::Block;
use wavesmith_ir::text::{ParseError, Parsed};
use wavesmith_ir::{Convention, index, named_enum};
use wavesmith_isa::{Reg, Target};

pub use assembly::{Accesses, Assembly, AssemblyId};
pub use call::{Call, CallId};
pub use frame::{DescriptorSource, Frame, SpillArea};
pub use inst::{Arg, Inst, InstFlags, Op, Pseudo};
pub use legal::constant_bits;
pub(crate) use lists::Lists;
pub use phase::Phase;
pub use pieces::{List, Piece, Site};
use registers::Registers;
pub use verify::verify;
pub use verify_program::verify_program;

/// Reads the text form, and verifies the result.
pub fn parse(source: &str, target: Target) -> Parsed<text::Code> {
    let code = text::parse(source, target)?;
    let checked = match &code {
        text::Code::Ssa(func) => verify(func),
        text::Code::Physical(program) => verify_program(program, target),
    };
    checked.map(|()| code).map_err(|error| ParseError { offset: 0, message: error.to_string() })
}

#[cfg(test)]
pub fn parse_function(source: &str, target: Target) -> Parsed<Function> {
    let text::Code::Ssa(func) = parse(source, target)? else { panic!("it is allocated") };
    Ok(*func)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "%");

named_enum! {
    pub enum Class {
        Sgpr = "s",
        Vgpr = "v",
        /// A bit for each lane: one SGPR, or an aligned pair in wave64. Only the bits of the lanes that were
        /// active at its definition mean anything, also when they are all the same.
        Mask = "m",
    }
}

/// A block's place in one of the two graphs.
#[derive(Clone, Debug, Default)]
pub struct Links {
    pub params: Vec<Value>,
    /// With two, the first is taken if the block's `Test` holds.
    pub successors: SmallVec<[Block; 2]>,
    /// For the parameters of the only successor: a value of the same class each, or `Undef`. In the block that
    /// returns, the lane graph has the values for `Function::outputs` here, in that order.
    pub args: Vec<Arg>,
}

/// What decides between two successors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Test {
    #[default]
    None,
    /// SCC is set. It is live from the last instruction that writes it to the end of the block.
    Scc,
    /// Before `masks`: each lane's bit of this mask.
    Lanes(Value),
    /// After `masks`, on the wave graph: EXEC is empty.
    NoLanes,
}

/// How the wave finds the lanes that run a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Arrival {
    /// No lane ever waits for it: the active lanes all come along one edge.
    #[default]
    Together,
    /// They are the lanes that ended the given block.
    Restore(Block),
    /// They are the lanes that ended the given block and are not active when the wave arrives.
    Flip(Block),
    /// They gather in a mask, which is empty at the end of the given block.
    Gather(Block),
}

/// The structurizer's decisions about a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    pub arrival: Arrival,
    /// The first later block for which other lanes may be waiting, or that they wait beyond. The wave does not
    /// jump past it. A block without one is run by every lane that the wave still has.
    pub stop: Option<Block>,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub insts: Vec<Inst>,
    pub lane: Links,
    pub wave: Links,
    pub test: Test,
    pub plan: Plan,
    pub loop_depth: u32,
}

impl BlockData {
    /// Where the instructions that are flagged `TAIL` begin. VGPR code for the block's end goes here.
    pub fn tail_start(&self) -> usize {
        self.insts.iter().rposition(|inst| !inst.flags.contains(InstFlags::TAIL)).map_or(0, |last| last + 1)
    }

    /// Whether SCC is live before each instruction, and at the end.
    pub fn scc_liveness(&self) -> Vec<bool> {
        let mut is_live = vec![self.test == Test::Scc; self.insts.len() + 1];
        for (index, inst) in self.insts.iter().enumerate().rev() {
            is_live[index] = inst.reads_scc() || (is_live[index + 1] && !inst.writes_scc());
        }
        is_live
    }

    /// Whether lanes that came along different edges may run it together, so that its parameters differ by lane.
    pub fn may_join_lanes(&self) -> bool {
        self.plan.arrival != Arrival::Together
    }
}

#[derive(Clone, Debug)]
pub struct Function {
    pub phase: Phase,
    pub target: Target,
    pub convention: Convention,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub classes: PrimaryMap<Value, Class>,
    /// Values that hold these registers at launch. They are defined before block 0, which has no parameters.
    pub inputs: Vec<(Value, Reg)>,
    /// The registers in which the returned values end. With any, a shader runs on into an epilog.
    pub outputs: Vec<Reg>,
    /// SGPRs and VGPRs below these are filled at launch, used or not.
    pub launch_sgprs: u32,
    pub launch_vgprs: u32,
    /// Bounds that come from the caller and from the workgroup size.
    pub max_sgprs: u32,
    pub max_vgprs: u32,
    /// Allocation alone puts values in AGPRs. Where they share a file with the VGPRs, it also keeps both together
    /// within `max_vector_registers`.
    pub max_agprs: u32,
    pub max_vector_registers: u32,
    /// Waves on a SIMD that LDS and the workgroup size allow: saving registers beyond that gains nothing.
    pub max_waves: u32,
    /// The counts of registers are at least these, for the sake of clobbers.
    pub min_sgprs: u32,
    pub min_vgprs: u32,
    pub min_agprs: u32,
    /// Registers that no value may have: those of the stack and the return, and those in which assembly keeps
    /// something from one block to another.
    pub kept: Vec<Reg>,
    /// The SGPRs and VGPRs that assembly names and writes.
    pub overwritten: Registers,
    pub calls: PrimaryMap<CallId, Call>,
    pub assemblies: PrimaryMap<AssemblyId, Assembly>,
    pub frame: Frame,
    /// VGPR values that are written in lanes beyond those of their block, as `wqm` found. They are live along the
    /// wave graph, in registers that no other kind of value gets.
    pub whole_wave: Vec<Value>,
    pub(crate) lists: Lists<Inst>,
    pool: Vec<Arg>,
}

impl Function {
    pub const ENTRY: Block = wavesmith_ir::Function::ENTRY;

    pub fn new(target: Target, convention: Convention) -> Function {
        Function {
            phase: Phase::Select,
            target,
            convention,
            blocks: PrimaryMap::new(),
            classes: PrimaryMap::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            launch_sgprs: 0,
            launch_vgprs: 0,
            max_sgprs: target.allocatable_sgprs(),
            max_vgprs: target.addressable_vgprs(),
            max_agprs: target.addressable_agprs(),
            max_vector_registers: target.max_vector_registers_for_waves(1),
            max_waves: target.max_waves_per_simd(),
            min_sgprs: 0,
            min_vgprs: 0,
            min_agprs: 0,
            kept: Vec::new(),
            overwritten: Registers::default(),
            calls: PrimaryMap::new(),
            assemblies: PrimaryMap::new(),
            frame: Frame::default(),
            whole_wave: Vec::new(),
            lists: Lists::default(),
            pool: Vec::new(),
        }
    }

    /// Takes over the memory of a function that is done with. Needs to have no code yet.
    pub(crate) fn inherit(&mut self, old: Function) {
        (self.blocks, self.classes, self.lists, self.pool) = (old.blocks, old.classes, old.lists, old.pool);
        self.blocks.values_mut().for_each(|data| self.lists.keep(std::mem::take(&mut data.insts)));
        self.blocks.clear();
        self.classes.clear();
        self.pool.clear();
    }

    pub fn has_wave_graph(&self) -> bool {
        self.phase >= Phase::Masks
    }

    /// The instructions of all blocks, in layout order.
    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.values().flat_map(|data| &data.insts)
    }

    pub fn new_value(&mut self, class: Class) -> Value {
        self.classes.push(class)
    }

    pub fn add_input(&mut self, value: Value, reg: Reg) {
        let launched = if reg.is_vgpr() { &mut self.launch_vgprs } else { &mut self.launch_sgprs };
        *launched =
            (*launched).max(reg.as_vgpr().or(reg.as_sgpr()).map_or(0, |number| u32::from(number) + 1));
        self.inputs.push((value, reg));
    }

    /// The most SGPRs that it may hold besides those that `max_sgprs` bounds: VCC, the xnack mask and flat scratch.
    pub fn special_sgprs(&self) -> u32 {
        self.target.extra_sgprs(true, self.frame.flat_init.is_some() || self.frame.callable)
    }

    /// The AGPRs that it can have beside all its VGPRs.
    pub fn spare_agprs(&self) -> u32 {
        self.max_agprs.min(self.target.agprs_beside(self.max_vgprs, self.max_vector_registers))
    }

    /// Whether lanes that do not run `block` may hold values in the same registers: its own, or a caller's.
    pub fn has_waiting_lanes(&self, block: Block) -> bool {
        self[block].plan.stop.is_some() || self.frame.callable
    }

    /// The class of `arg`, if it is a value.
    pub fn class_of(&self, arg: Arg) -> Option<Class> {
        arg.value().map(|value| self.classes[value])
    }

    pub fn is_vgpr(&self, arg: Arg) -> bool {
        self.class_of(arg) == Some(Class::Vgpr)
    }

    /// The registers that an operand takes.
    pub fn dwords(&self, operand: &[Arg]) -> usize {
        match operand {
            &[only] if self.class_of(only) == Some(Class::Mask) => {
                self.target.wave_size().mask_dwords().into()
            }
            _ => operand.len(),
        }
    }

    /// EXEC, as an operand.
    pub fn exec(&self) -> &'static [Arg] {
        const EXEC: [Arg; 2] = [Arg::Fixed(Reg::EXEC_LO), Arg::Fixed(Reg::EXEC_HI)];
        &EXEC[..self.target.wave_size().mask_dwords().into()]
    }

    /// A lane mask with every bit set or none, as an operand.
    pub fn constant_mask(&self, set: bool) -> &'static [Arg] {
        const MASKS: [[Arg; 2]; 2] = [[Arg::Const(0); 2], [Arg::Const(u32::MAX); 2]];
        &MASKS[usize::from(set)][..self.target.wave_size().mask_dwords().into()]
    }

    /// Removes each instruction that `is_copy` accepts, and makes the users of its results read its sources.
    pub(crate) fn forward_copies(&mut self, mut is_copy: impl FnMut(&mut Function, &mut Inst) -> bool) {
        let mut sources = SecondaryMap::<Value, PackedOption<Value>>::new();
        for block in self.blocks.keys() {
            let mut insts = std::mem::take(&mut self[block].insts);
            insts.retain_mut(|inst| {
                if !is_copy(self, inst) {
                    return true;
                }
                // A definition comes before its uses in layout order, so the source is resolved already.
                for (result, source) in self.defined_values(inst).zip(self.used_values(inst)) {
                    sources[result] = sources[source].expand().unwrap_or(source).into();
                }
                false
            });
            self[block].insts = insts;
        }
        if !sources.is_empty() {
            self.rename_uses(|value| sources[value].expand().unwrap_or(value));
        }
    }

    /// Rewrites every use of a value, on edges and in tests too.
    pub fn rename_uses(&mut self, mut rename: impl FnMut(Value) -> Value) {
        for block in self.blocks.values_mut() {
            let mut rename_args = |args: &mut [Arg]| {
                for arg in args {
                    if let Arg::Value(value) = arg {
                        *value = rename(*value);
                    }
                }
            };
            block.insts.iter().for_each(|inst| rename_args(&mut self.pool[inst.source_range()]));
            rename_args(&mut block.lane.args);
            rename_args(&mut block.wave.args);
            if let Test::Lanes(mask) = &mut block.test {
                *mask = rename(*mask);
            }
        }
    }
}

index!(Function[Block] -> BlockData: |func, block| func.blocks[block]);
