//! Runs one wave: its control flow, its calls and the state of its lanes.
//!
//! Helper lanes of a pixel shader always run here, although an implementation runs them only where their
//! results are needed. So they write nothing, what they might add to an operation across lanes is
//! unspecified, and one that meets an unspecified branch is dropped instead of being an error.

mod access;
mod across;
mod calls;
mod image;
mod instruction;
mod whole;

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;
use wavesmith_ir::{Block, Convention, Edge, FuncId, Function, Inst, Terminator, Value, ValueDef};

use crate::launch::Program;
use crate::schedule::{Schedule, Step};
use crate::{Error, Fault, Memory, Options, Resources, Scalar, WaveOutput};

pub(crate) const MAX_LANES: usize = 64;
/// Instructions that a wave runs before the next wave gets its turn.
const TURN: u64 = 4096;
/// Unmapped bytes around each slot.
const SLOT_GAP: u64 = 64;
/// Each lane's private memory is this far from the next one's.
const LANE_SPACING: u64 = 1 << 32;

/// A value in every lane.
type Lanes = [Scalar; MAX_LANES];

/// What the waves of a workgroup share.
pub(crate) struct Group<'a> {
    pub program: &'a Program<'a>,
    pub options: Options,
    pub resources: &'a Resources,
    pub memory: &'a mut Memory,
    pub lds: Memory,
    pub id: [u32; 3],
    pub size: [u32; 3],
    pub arguments: u64,
    pub hidden_arguments: u64,
    pub packet: u64,
    pub attributes: &'a [[[u32; 3]; 4]],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    Running,
    AtBarrier,
    Ended,
}

/// One call of a function.
struct Frame<'a> {
    func: &'a Function,
    schedule: &'a Schedule,
    /// For each value, one entry for each lane.
    values: Vec<Scalar>,
    /// The lanes that wait at each step.
    waiting: BTreeMap<usize, u64>,
    block: Block,
    /// The next instruction of `block`.
    next: usize,
    active: u64,
    /// The lanes that have returned.
    finished: u64,
    returned: Vec<Vec<Scalar>>,
    slots: Vec<u64>,
    /// The private addresses that its slots take.
    stack: std::ops::Range<u64>,
    /// Where each lane's stack ends. Empty until the function allocates there.
    tops: Vec<u64>,
    /// The lanes of an indirect call whose target has not had its turn, and those whose target has returned.
    yet_to_call: u64,
    back_from_call: u64,
}

pub(crate) struct Wave<'a> {
    frame: Frame<'a>,
    callers: Vec<Frame<'a>>,
    index: u32,
    size: usize,
    launched: u64,
    /// Lanes that run, but are not or no longer live.
    helpers: u64,
    /// Helpers that no longer run here. An implementation may go on running them, anywhere.
    strays: u64,
    /// Lanes that an `init_exec` or the launch made live, and that nothing has killed or demoted.
    live: u64,
    private: Memory,
    steps: u64,
    output: WaveOutput,
}

/// The numbers of the set bits.
pub(crate) fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}

fn has(mask: u64, lane: usize) -> bool {
    lane < MAX_LANES && mask >> lane & 1 != 0
}

/// All lanes of the quads that have a lane in `mask`.
fn whole_quads(mask: u64) -> u64 {
    ((mask | mask >> 1 | mask >> 2 | mask >> 3) & 0x1111_1111_1111_1111) * 0xf
}

impl<'a> Frame<'a> {
    fn new(program: &'a Program, id: FuncId, size: usize, active: u64, stack_start: u64) -> Frame<'a> {
        let func = &program.module.functions[id];
        let mut values = Vec::with_capacity(func.value_count() * size);
        for value in (0..func.value_count()).map(Value::new) {
            let start = func.as_constant(value).map_or(Scalar::any(func.ty(value)), Scalar::exact);
            values.extend(std::iter::repeat_n(start, size));
        }
        let mut end = stack_start;
        let slots = func.slots.values().map(|slot| {
            let address = (end + SLOT_GAP).next_multiple_of(slot.align.into());
            end = address + u64::from(slot.size);
            address
        });
        Frame {
            func,
            schedule: &program.schedules[id],
            values,
            waiting: BTreeMap::new(),
            block: Function::ENTRY,
            next: 0,
            active,
            finished: 0,
            returned: func.signature.returns.iter().map(|&ty| vec![Scalar::any(ty); size]).collect(),
            slots: slots.collect(),
            stack: stack_start..end + 1,
            tops: Vec::new(),
            yet_to_call: 0,
            back_from_call: 0,
        }
    }
}

impl<'a> Wave<'a> {
    pub fn new(group: &Group<'a>, entry: FuncId, index: u32, lanes: u64) -> Wave<'a> {
        let size = group.options.wave_size as usize;
        let lanes = lanes & u64::MAX >> (64 - size);
        let is_pixel = group.program.module.functions[entry].signature.convention == Convention::Pixel;
        let active = if is_pixel { whole_quads(lanes) } else { lanes };
        let mut wave = Wave {
            frame: Frame::new(group.program, entry, size, active, 0),
            callers: Vec::new(),
            index,
            size,
            launched: lanes,
            helpers: active & !lanes,
            strays: 0,
            live: lanes,
            private: Memory::default(),
            steps: 0,
            output: WaveOutput::default(),
        };
        wave.reserve_slots();
        wave
    }

    pub fn all_lanes(&self) -> u64 {
        u64::MAX >> (64 - self.size)
    }

    pub fn set(&mut self, value: Value, lane: usize, scalar: Scalar) {
        self.frame.values[value.index() * self.size + lane] = scalar;
    }

    fn get(&self, value: Value, lane: usize) -> Scalar {
        self.frame.values[value.index() * self.size + lane]
    }

    fn lanes(&self, value: Value) -> &[Scalar] {
        &self.frame.values[value.index() * self.size..][..self.size]
    }

    /// The active lanes whose work counts.
    fn working(&self) -> u64 {
        self.frame.active & !self.helpers
    }

    pub fn into_output(self) -> WaveOutput {
        WaveOutput { returned: self.frame.returned, live: self.live, ..self.output }
    }

    /// Runs for one turn.
    pub fn advance(&mut self, group: &mut Group<'a>) -> Result<Progress, Error> {
        for _ in 0..TURN {
            let inst = self.frame.func[self.frame.block].insts.get(self.frame.next).copied();
            self.steps += 1;
            let progress = match inst {
                _ if self.steps > group.options.step_limit => Err(Fault::StepLimit),
                Some(inst) if self.frame.active != 0 => {
                    self.frame.next += 1;
                    self.execute(group, inst)
                }
                _ => self.leave_block(),
            };
            match progress.map_err(|fault| self.error(inst, fault))? {
                Progress::Running => {}
                progress => return Ok(progress),
            }
        }
        Ok(Progress::Running)
    }

    fn error(&self, inst: Option<Inst>, fault: Fault) -> Error {
        let Frame { func, block, .. } = self.frame;
        let what = inst.map_or("its terminator", |inst| func[inst].op.name());
        Error::Run { place: format!("`{}`, {block}, {what}", func.name), fault }
    }

    fn leave_block(&mut self) -> Result<Progress, Fault> {
        let (func, active) = (self.frame.func, self.frame.active);
        match func[self.frame.block].terminator {
            Terminator::Jump(edge) => self.take_edge(edge, active),
            Terminator::Branch(condition, [if_true, if_false]) => {
                let holds = self.decide(condition, "a branch's condition")?;
                self.take_edge(if_true, holds);
                self.take_edge(if_false, self.frame.active & !holds);
            }
            Terminator::Return(values) => {
                for (index, &value) in func[values].iter().enumerate() {
                    lanes_of(active)
                        .for_each(|lane| self.frame.returned[index][lane] = self.get(value, lane));
                }
                self.frame.finished |= active;
            }
            Terminator::Unreachable if self.working() != 0 => return Err(Fault::Unreachable),
            Terminator::Unreachable => {}
        }
        let Some((step, lanes)) = self.frame.waiting.pop_first() else { return Ok(self.finish_call()) };
        let (Step::Run(block) | Step::Repeat(block)) = self.frame.schedule.steps[step];
        (self.frame.block, self.frame.next, self.frame.active) = (block, 0, lanes);
        // A quad with no live lane left needs no helpers, and they might loop for ever.
        self.drop_helpers(self.frame.active & self.helpers & !whole_quads(self.live));
        Ok(Progress::Running)
    }

    fn drop_helpers(&mut self, lanes: u64) {
        self.frame.active &= !lanes;
        self.strays |= lanes;
    }

    /// The active lanes in which `condition` holds. Helpers for which it is unspecified are dropped.
    fn decide(&mut self, condition: Value, what: &'static str) -> Result<u64, Fault> {
        let mut holds = 0;
        for lane in lanes_of(self.frame.active) {
            match self.get(condition, lane).known() {
                Some(bit) => holds |= bit << lane,
                None if has(self.helpers, lane) => self.drop_helpers(1 << lane),
                None => return Err(Fault::Unspecified(what)),
            }
        }
        Ok(holds)
    }

    fn take_edge(&mut self, edge: Edge, lanes: u64) {
        if lanes == 0 {
            return;
        }
        let Frame { func, schedule, block, .. } = self.frame;
        let mut passed = Vec::with_capacity(edge.args.len());
        for lane in lanes_of(lanes) {
            passed.extend(func[edge.args].iter().map(|&arg| self.get(arg, lane)));
            for (&param, scalar) in func[edge.block].params.iter().zip(passed.drain(..)) {
                self.set(param, lane, scalar);
            }
        }
        *self.frame.waiting.entry(schedule.destination(schedule.step_of(block), edge.block)).or_default() |=
            lanes;
    }

    /// Whether inactive lanes hold `value` too: constants and the inputs of a shader.
    fn is_everywhere(&self, value: Value) -> bool {
        match self.frame.func.def(value) {
            ValueDef::Param(block) => block == Function::ENTRY && self.callers.is_empty(),
            def => matches!(def, ValueDef::Const(_)),
        }
    }
}
