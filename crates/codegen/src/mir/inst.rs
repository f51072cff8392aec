//! Machine instructions and their operands.
//!
//! An operand is a list of dwords, in the order that `wavesmith_isa::opcode` gives; an empty one is `Off`. It is
//! one of: a single `Mask`; values of one file, among which `Undef` may stand, and which allocation makes
//! consecutive; constants; fixed registers; or the scratch descriptor. SCC, EXEC and m0 are implicit as in the
//! hardware. SCC is never live into a block, and m0 is not until `m0` has merged its initialisations.

use std::ops::Range;

use wavesmith_ir::{FuncId, GlobalId, SourceLoc, named_enum, named_flags};
use wavesmith_isa::{Modifiers, Opcode, OpcodeFlags, Reg};

use super::{AssemblyId, CallId, Function, SpillArea, Value};

/// One dword of an operand, or a whole `Mask`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arg {
    Value(Value),
    /// Two of them are a 64-bit constant, low half first.
    Const(u32),
    /// Whatever is in the register. It stands only beside values, or on an edge.
    Undef,
    /// A register that is never allocated, such as EXEC, m0 or an aperture.
    Fixed(Reg),
    /// All four SGPRs of the descriptor of this wave's scratch.
    ScratchDescriptor,
    /// This or the next is the source of `DataAddress`.
    Global(GlobalId),
    Function(FuncId),
    /// The last source of `Spill` and `Reload`: a dword of that area.
    Slot(SpillArea, u32),
    /// The last source of `Pseudo::Assembly`.
    Assembly(AssemblyId),
    /// The last source of `Pseudo::Call`.
    Call(CallId),
}

impl Arg {
    pub const M0: Arg = Arg::Fixed(Reg::M0);

    pub fn value(self) -> Option<Value> {
        if let Arg::Value(value) = self { Some(value) } else { None }
    }
}

impl From<Value> for Arg {
    fn from(value: Value) -> Arg {
        Arg::Value(value)
    }
}

named_enum! {
    /// Instructions that a later pass replaces. [`Pseudo::phases`] says which.
    pub enum Pseudo {
        /// Two SGPRs get the address of a symbol, or of its entry in the table if it is undefined. Writes SCC.
        DataAddress = "data_address",
        /// Nothing moves across it.
        ScheduleBarrier = "schedule_barrier",
        /// The IR's hints of these names. A group has its size in `Modifiers::offset`.
        ScheduleGroup = "schedule_group",
        ScheduleInterleaved = "schedule_interleaved",
        /// Unless SCC is set, the wave sends the export that a pixel shader owes when all its pixels are dead,
        /// and ends.
        EndUnlessScc = "end_unless_scc",
        /// A kernel aborts its dispatch. Its source, where the trap handler needs one, is the queue's address.
        Abort = "abort",
        /// Inline assembly, with operands as `pieces` describes. Writes SCC.
        Assembly = "assembly",
        /// Likewise, a call.
        Call = "call",
        /// An entry point sets the stack pointer to the end of its frame.
        OpenStack = "open_stack",
        /// A value goes to a slot, or comes from it.
        Spill = "spill",
        Reload = "reload",
        /// A mask goes to one of `Frame::mask_slots`, whose number is the last source, or comes from it.
        StoreMask = "store_mask",
        LoadMask = "load_mask",
        /// A mask gets the source's bits in the active lanes, and keeps those that other lanes gave it on
        /// earlier trips round the loops around it.
        HoldMask = "hold_mask",
        /// A mask gets the live lanes that were last written on the wave's path.
        ReadLiveMask = "read_live_mask",
        WriteLiveMask = "write_live_mask",
        /// From here on all are for `wqm`, and mean what the IR operations of the same name do. The first four
        /// copy one value to another of the same class.
        Wqm = "wqm",
        SoftWqm = "soft_wqm",
        StrictWqm = "strict_wqm",
        StrictWwm = "strict_wwm",
        /// A VGPR from a VGPR, and from a VGPR, an SGPR or a constant.
        SetInactive = "set_inactive",
        /// Takes the mask of lanes to keep; the others go on as helpers.
        Demote = "demote",
        /// As `Demote`, but a branch follows that takes the other lanes to the returning block, so no EXEC needs to
        /// lose them for good. That block needs EXEC to be the live lanes if the function has outputs.
        Kill = "kill",
        /// Gives a mask.
        IsLive = "is_live",
        WasLive = "was_live",
    }
}

impl Pseudo {
    /// Whether it leaves no code, and only tells the scheduler something.
    pub fn only_schedules(self) -> bool {
        matches!(self, Pseudo::ScheduleBarrier | Pseudo::ScheduleGroup | Pseudo::ScheduleInterleaved)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `s_mov_b32`, `s_mov_b64` and `v_mov_b32` are the copies; with a constant they may be rematerialised.
    Machine(Opcode),
    Pseudo(Pseudo),
}

impl From<Opcode> for Op {
    fn from(opcode: Opcode) -> Op {
        Op::Machine(opcode)
    }
}

impl From<Pseudo> for Op {
    fn from(pseudo: Pseudo) -> Op {
        Op::Pseudo(pseudo)
    }
}

named_flags! {
    pub struct InstFlags: u16 {
        /// No def shares a register with a source, other than a tied one.
        EARLY_CLOBBER = "early_clobber",
        /// The last source, or a product's accumulator, is tied to def 0 although the opcode's row does not say so:
        /// the two start at the same register. A source beyond the row's count, such as the old value of DPP, is not encoded.
        TIED = "tied",
        /// The last source is a mask that must be in VCC, and is not encoded (`v_div_fmas`).
        VCC_SOURCE = "vcc_source",
        /// One of the scalar instructions at a block's end that set EXEC for the next block.
        TAIL = "tail",
        /// It reads values that helper lanes compute, as derivatives do.
        NEEDS_WQM = "needs_wqm",
        /// Its result is wrong unless whole quads run it, whatever branch their lanes are on.
        NEEDS_STRICT_WQM = "needs_strict_wqm",
        /// It runs with helper lanes on, as `wqm` arranged.
        IN_WQM = "in_wqm",
        /// It turns helper lanes off for good, and nothing after it reads them.
        ENDS_WQM = "ends_wqm",
        /// It runs with more lanes than its block has, as `wqm` arranged.
        WHOLE_WAVE = "whole_wave",
        /// A scalar operand may differ by lane. For `fix_sgpr_copies`, which makes it `WATERFALL`, or else knows
        /// that a VGPR in a scalar operand holds the same value in all lanes.
        DIVERGENT_OPERAND = "divergent_operand",
        /// Scalar operands hold VGPRs, and def 1 the SGPRs for a loop over their distinct values. A descriptor of
        /// two dwords is the address to load it from; for a sampler, plus `Inst::sampler_offset`.
        WATERFALL = "waterfall",
        /// A load that no store can affect.
        INVARIANT = "invariant",
        /// A volatile or atomic access: it stays, and stays in order.
        ORDERED = "ordered",
        /// A copy that puts a value in a tuple once for all its readers. It goes only if it moves nothing.
        KEPT_COPY = "kept_copy",
        /// It and the next instruction are meant for dual issue.
        PAIRED = "paired",
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    pub modifiers: Modifiers,
    pub flags: InstFlags,
    /// This many of an image instruction's first addresses may lie anywhere; the rest are consecutive.
    pub loose_addresses: u8,
    /// How many bytes after a sampler's address it lies, where a `WATERFALL` loop loads it.
    pub sampler_offset: u16,
    pub loc: SourceLoc,
    start: u32,
    /// Where each def and then each source ends, counted from `start`.
    ends: [u16; Inst::MAX_DEFS + Inst::MAX_SOURCES],
    source_count: u8,
}

const _: () = assert!(size_of::<Inst>() <= 64 && size_of::<Arg>() == 8);

impl Inst {
    pub const MAX_DEFS: usize = 2;
    pub const MAX_SOURCES: usize = 5;
    /// Of all its operands together.
    pub const MAX_DWORDS: usize = 1024;
    /// The source that a dense matrix product adds to.
    pub const ACCUMULATOR: usize = 2;

    pub fn opcode(&self) -> Option<Opcode> {
        if let Op::Machine(opcode) = self.op { Some(opcode) } else { None }
    }

    pub fn source_count(&self) -> usize {
        self.source_count.into()
    }

    /// The source that starts at the same register as def 0.
    pub fn tied_source(&self) -> Option<usize> {
        if self.flags.contains(InstFlags::TIED) {
            let is_product = self.opcode().is_some_and(|opcode| opcode.matrix().is_some());
            return Some(if is_product { Inst::ACCUMULATOR } else { self.source_count() - 1 });
        }
        self.opcode()?.info().tied.map(usize::from)
    }

    /// Whether it is a machine instruction with any of `flags`.
    pub fn is(&self, flags: OpcodeFlags) -> bool {
        self.opcode().is_some_and(|opcode| opcode.is(flags))
    }

    pub fn writes_scc(&self) -> bool {
        self.is(OpcodeFlags::WRITES_SCC)
            || self.flags.contains(InstFlags::WATERFALL)
            || matches!(self.op, Op::Pseudo(pseudo) if !pseudo.only_schedules() && !matches!(pseudo, Pseudo::EndUnlessScc | Pseudo::StoreMask | Pseudo::LoadMask))
    }

    pub fn reads_scc(&self) -> bool {
        self.is(OpcodeFlags::READS_SCC) || self.op == Op::Pseudo(Pseudo::EndUnlessScc)
    }

    /// Whether it must stay even if nothing reads its defs or SCC. Writes to fixed registers are not counted.
    pub fn has_side_effect(&self) -> bool {
        use Pseudo::*;
        self.is(OpcodeFlags::STORES | OpcodeFlags::SIDE_EFFECTS | OpcodeFlags::WRITES_EXEC)
            || self.flags.contains(InstFlags::ORDERED)
            || matches!(self.op, Op::Pseudo(pseudo) if pseudo.only_schedules())
            || matches!(
                self.op,
                Op::Pseudo(
                    EndUnlessScc | Abort | Call | OpenStack | WriteLiveMask | StoreMask | Demote | Kill
                )
            )
    }

    pub fn with_modifiers(self, modifiers: Modifiers) -> Inst {
        Inst { modifiers, ..self }
    }

    pub fn at(self, loc: SourceLoc) -> Inst {
        Inst { loc, ..self }
    }

    pub fn with_flags(self, flags: InstFlags) -> Inst {
        Inst { flags: self.flags | flags, ..self }
    }

    #[inline(always)]
    fn range(&self, operands: Range<usize>) -> Range<usize> {
        let end_before = |index: usize| index.checked_sub(1).map_or(0, |last| self.ends[last].into());
        self.start as usize + end_before(operands.start)..self.start as usize + end_before(operands.end)
    }

    /// Where def `index` lies in [`Function::pool`].
    #[inline]
    pub(crate) fn def_dwords(&self, index: usize) -> Range<usize> {
        self.range(index..index + 1)
    }

    /// Where source `index` lies in [`Function::pool`].
    #[inline]
    pub(crate) fn source_dwords(&self, index: usize) -> Range<usize> {
        self.def_dwords(Inst::MAX_DEFS + index)
    }

    /// Whether any source has more than one dword.
    #[inline]
    pub(crate) fn has_wide_source(&self) -> bool {
        self.ends[Inst::MAX_DEFS - 1..].windows(2).any(|pair| pair[1] - pair[0] > 1)
    }

    pub(super) fn source_range(&self) -> Range<usize> {
        self.range(Inst::MAX_DEFS..self.ends.len())
    }
}

impl Function {
    /// An instruction with plain modifiers, which is in no block yet.
    pub fn new_inst(&mut self, op: impl Into<Op>, defs: &[&[Arg]], sources: &[&[Arg]]) -> Inst {
        let (op, start) = (op.into(), self.pool.len());
        let mut ends = [0; Inst::MAX_DEFS + Inst::MAX_SOURCES];
        let (def_ends, source_ends) = ends.split_at_mut(Inst::MAX_DEFS);
        for (operands, ends) in [(defs, def_ends), (sources, source_ends)] {
            for (index, end) in ends.iter_mut().enumerate() {
                match operands.get(index) {
                    None | Some([]) => {}
                    Some(&&[only]) => self.pool.push(only),
                    Some(several) => self.pool.extend_from_slice(several),
                }
                *end = (self.pool.len() - start) as u16;
            }
        }
        Inst {
            op,
            modifiers: if let Op::Machine(opcode) = op {
                Modifiers::for_opcode(opcode)
            } else {
                Modifiers::default()
            },
            flags: InstFlags::empty(),
            loose_addresses: 0,
            sampler_offset: 0,
            loc: SourceLoc::default(),
            start: start as u32,
            ends,
            source_count: sources.len() as u8,
        }
    }

    /// `inst` with other operands. The two do not share theirs.
    pub fn with_operands(&mut self, inst: &Inst, defs: &[&[Arg]], sources: &[&[Arg]]) -> Inst {
        let Inst { start, ends, source_count, .. } = self.new_inst(inst.op, defs, sources);
        Inst { start, ends, source_count, ..*inst }
    }

    /// `inst` with each dword of its operands replaced by what `map` appends for it.
    pub(crate) fn map_operands(&mut self, inst: &Inst, map: impl Fn(Arg, &mut Vec<Arg>)) -> Inst {
        let start = self.pool.len();
        let ends = std::array::from_fn(|index| {
            inst.range(index..index + 1).for_each(|position| map(self.pool[position], &mut self.pool));
            (self.pool.len() - start) as u16
        });
        Inst { start: start as u32, ends, ..*inst }
    }

    /// Makes room for about this many instructions and their results.
    pub(crate) fn reserve(&mut self, insts: usize) {
        self.classes.reserve(insts);
        self.pool.reserve(3 * insts);
    }

    /// The dwords of all instructions' operands.
    #[inline]
    pub(crate) fn pool(&self) -> &[Arg] {
        &self.pool
    }

    /// The dwords of all defs and then of all sources.
    #[inline]
    pub(crate) fn operands(&self, inst: &Inst) -> &[Arg] {
        &self.pool[inst.range(0..inst.ends.len())]
    }

    #[inline]
    pub fn def(&self, inst: &Inst, index: usize) -> &[Arg] {
        &self.pool[inst.range(index..index + 1)]
    }

    #[inline]
    pub fn source(&self, inst: &Inst, index: usize) -> &[Arg] {
        &self.pool[inst.range(Inst::MAX_DEFS + index..Inst::MAX_DEFS + index + 1)]
    }

    pub fn source_mut(&mut self, inst: &Inst, index: usize) -> &mut [Arg] {
        &mut self.pool[inst.range(Inst::MAX_DEFS + index..Inst::MAX_DEFS + index + 1)]
    }

    /// The dwords of all defs.
    #[inline]
    pub fn defs(&self, inst: &Inst) -> &[Arg] {
        &self.pool[inst.range(0..Inst::MAX_DEFS)]
    }

    pub fn defs_mut(&mut self, inst: &Inst) -> &mut [Arg] {
        &mut self.pool[inst.range(0..Inst::MAX_DEFS)]
    }

    /// The dwords of all sources.
    #[inline]
    pub fn sources(&self, inst: &Inst) -> &[Arg] {
        &self.pool[inst.source_range()]
    }

    pub fn sources_mut(&mut self, inst: &Inst) -> &mut [Arg] {
        &mut self.pool[inst.source_range()]
    }

    pub fn defined_values(&self, inst: &Inst) -> impl Iterator<Item = Value> + use<'_> {
        self.defs(inst).iter().filter_map(|arg| arg.value())
    }

    pub fn used_values(&self, inst: &Inst) -> impl Iterator<Item = Value> + use<'_> {
        self.sources(inst).iter().filter_map(|arg| arg.value())
    }

    /// Whether `inst` names `reg` as a def.
    pub fn writes_fixed(&self, inst: &Inst, reg: Reg) -> bool {
        self.defs(inst).contains(&Arg::Fixed(reg))
    }

    pub(crate) fn writes_exec(&self, inst: &Inst) -> bool {
        inst.is(OpcodeFlags::WRITES_EXEC)
            || self.writes_fixed(inst, Reg::EXEC_LO)
            || self.writes_fixed(inst, Reg::EXEC_HI)
    }
}
