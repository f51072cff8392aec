//! Brings a function into the form that allocation works on: no copies within a bank, which SSA does not need;
//! VCC handed out; and every value one dword, so that a wave64 mask is an ordinary pair.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use wavesmith_isa::Opcode;

use super::bank::{Assignment, Bank, Place};
use super::operands;
use super::vcc::VccAssigner;
use crate::mir::{Arg, Block, Class, Function, Inst, InstFlags, Value};

#[derive(Default)]
pub(super) struct Preparer {
    /// Whether any instruction runs with more lanes than its block has.
    pub has_whole_wave: bool,
    high_halves: SecondaryMap<Value, PackedOption<Value>>,
    vcc: VccAssigner,
}

impl Preparer {
    pub fn run(&mut self, func: &mut Function, assignment: &mut Assignment) {
        assignment.reset(func);
        self.has_whole_wave = false;
        func.forward_copies(|func, inst| {
            self.has_whole_wave |= inst.flags.contains(InstFlags::WHOLE_WAVE);
            if let Some(index) = operands::even_source(func, inst) {
                *inst = with_padded_source(func, inst, index);
            }
            is_needless_copy(func, inst, assignment)
        });
        func.blocks.keys().for_each(|block| copy_before_branch(func, block, assignment));
        self.vcc.run(func, assignment);
        if func.target.is_wave64() {
            self.split_masks(func, assignment);
        }
    }

    fn split_masks(&mut self, func: &mut Function, assignment: &mut Assignment) {
        self.high_halves.clear();
        for mask in (0..func.classes.len()).map(Value::new) {
            if func.classes[mask] == Class::Mask {
                let high = Place { number: 1, ..assignment[mask] };
                self.high_halves[mask] = assignment.new_value(func, high).into();
            }
        }
        for index in 0..func.inputs.len() {
            let (value, reg) = func.inputs[index];
            func.inputs.extend(self.high_halves[value].map(|high| (high, reg.offset(1))));
        }
        for block in func.blocks.keys() {
            for index in 0..func[block].insts.len() {
                let inst = func[block].insts[index];
                if func.operands(&inst).iter().any(|&arg| self.high_half(arg).is_some()) {
                    func[block].insts[index] = func.map_operands(&inst, |arg, out| {
                        out.push(arg);
                        out.extend(self.high_half(arg));
                    });
                }
            }
            self.split_edge(func, block);
        }
        for data in func.blocks.values_mut() {
            for index in 0..data.wave.params.len() {
                data.wave.params.extend(self.high_halves[data.wave.params[index]].expand());
            }
        }
    }

    fn high_half(&self, arg: Arg) -> Option<Arg> {
        self.high_halves[arg.value()?].map(Arg::Value)
    }

    /// The high halves go after all other arguments.
    fn split_edge(&self, func: &mut Function, block: Block) {
        let [next] = func[block].wave.successors[..] else { return };
        for index in 0..func[next].wave.params.len() {
            if func.classes[func[next].wave.params[index]] == Class::Mask {
                let args = &mut func[block].wave.args;
                args.push(self.high_half(args[index]).unwrap_or(Arg::Undef));
            }
        }
    }
}

/// A value that is passed twice needs a copy. If both arms of a branch do only that, one copy before it serves them.
fn copy_before_branch(func: &mut Function, block: Block, assignment: &mut Assignment) {
    let &[first, second] = &func[block].lane.successors[..] else { return };
    if [first, second].iter().any(|&arm| func[arm].tail_start() > 0) {
        return;
    }
    let mut sorted = func[first].lane.args.iter().filter_map(|arg| arg.value()).collect::<Vec<_>>();
    sorted.sort_unstable();
    for value in sorted.chunk_by(Value::eq).filter(|equal| equal.len() > 1).map(|equal| equal[0]) {
        let repeat = |arm: Block| {
            let places = func[arm].lane.args.iter().enumerate().filter(|&(_, &arg)| arg == value.into());
            places.map(|(index, _)| index).nth(1)
        };
        let ([Some(in_first), Some(in_second)], Bank::Vector) =
            ([first, second].map(repeat), assignment[value].bank)
        else {
            continue;
        };
        let copy = Arg::from(assignment.new_value(func, Place::first_of(Bank::Vector)));
        let inst =
            func.new_inst(Opcode::VMovB32, &[&[copy]], &[&[value.into()]]).with_flags(InstFlags::KEPT_COPY);
        let end = func[block].tail_start();
        func[block].insts.insert(end, inst);
        (func[first].lane.args[in_first], func[second].lane.args[in_second]) = (copy, copy);
    }
}

fn is_needless_copy(func: &Function, inst: &Inst, assignment: &Assignment) -> bool {
    if !operands::is_move(inst) || inst.flags.contains(InstFlags::KEPT_COPY) {
        return false;
    }
    let (results, sources) = (func.defs(inst), func.sources(inst));
    results.len() == sources.len()
        && results.iter().zip(sources).all(|pair| match pair {
            (&Arg::Value(result), &Arg::Value(source)) => {
                func.classes[result] == func.classes[source]
                    && assignment[result].bank != Bank::WholeWave
                    && assignment[source].bank != Bank::WholeWave
            }
            _ => false,
        })
}

fn with_padded_source(func: &mut Function, inst: &Inst, index: usize) -> Inst {
    let defs = [0, 1].map(|def| func.def(inst, def).to_vec());
    let mut sources =
        Vec::from_iter((0..inst.source_count()).map(|source| func.source(inst, source).to_vec()));
    sources[index].resize(2, Arg::Undef);
    func.with_operands(inst, &[&defs[0], &defs[1]], &Vec::from_iter(sources.iter().map(Vec::as_slice)))
}
