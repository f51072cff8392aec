//! Where values will lie within the aligned pairs of registers, as far as their tuples decide it.

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;
use wavesmith_isa::Opcode;

use crate::mir::{Arg, Function, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Seat {
    Free,
    /// The other register of its pair is not known, or is not ours to choose.
    Alone {
        is_high: bool,
    },
    Beside {
        mate: Value,
        is_high: bool,
    },
}

/// A block parameter and its arguments share a register, so they form a *web* with one seat.
pub(super) struct Seats {
    webs: Vec<Value>,
    seats: Vec<Seat>,
    /// The webs that were free when `settle` was last called.
    taken: SmallVec<[Value; 8]>,
}

impl Seats {
    pub fn new(func: &Function) -> Seats {
        let seats = vec![Seat::Free; func.classes.len()];
        let mut it = Seats { webs: func.classes.keys().collect(), seats, taken: SmallVec::new() };
        it.join_webs(func);
        for value in func.classes.keys() {
            it.webs[value.index()] = it.root(value);
        }
        for &(value, reg) in &func.inputs {
            it.seat_alone(value, reg.index() % 2 == 1);
        }
        it.settle(true);
        // A result has no choice, and a source can be copied, so results go first.
        for inst in func.insts().filter(|inst| func.def(inst, 0).len() > 1) {
            it.seat_tuple(func.def(inst, 0));
        }
        for inst in func.insts().filter(|inst| inst.has_wide_source()) {
            (0..inst.source_count()).for_each(|index| it.seat_tuple(func.source(inst, index)));
        }
        it
    }

    /// Leaves out constants, and what goes to several parameters: those are copied anyway.
    fn join_webs(&mut self, func: &Function) {
        let mut is_copied = SecondaryMap::<Value, bool>::new();
        for inst in func.insts().filter(|inst| inst.opcode() == Some(Opcode::VMovB32)) {
            func.defined_values(inst).for_each(|value| is_copied[value] = true);
        }
        let mut passed_by = SecondaryMap::new();
        for (block, data) in &func.blocks {
            let &[next] = &data.lane.successors[..] else { continue };
            for value in data.lane.args.iter().filter_map(|arg| arg.value()) {
                is_copied[value] |= passed_by[value] == Some(block);
                passed_by[value] = Some(block);
            }
            for (&param, arg) in func[next].lane.params.iter().zip(&data.lane.args) {
                if let Some(value) = arg.value().filter(|&value| !is_copied[value]) {
                    let (own, other) = (self.root(value), self.root(param));
                    self.webs[own.index()] = other;
                }
            }
        }
    }

    fn root(&mut self, mut value: Value) -> Value {
        while self.webs[value.index()] != value {
            let next = self.webs[value.index()];
            self.webs[value.index()] = self.webs[next.index()];
            value = next;
        }
        value
    }

    fn seat_tuple(&mut self, tuple: &[Arg]) {
        for pair in tuple.chunks(2).filter(|_| tuple.len() > 1) {
            match *pair {
                [Arg::Value(low), Arg::Value(high)] if self.seat_both([low, high]).is_some() => {}
                _ => {
                    for (arg, is_high) in pair.iter().zip([false, true]) {
                        arg.value().into_iter().for_each(|value| _ = self.seat_alone(value, is_high));
                    }
                }
            }
        }
        self.settle(true);
    }

    /// Says whether `value` is the high one of its pair, which is `is_high` if it had no seat.
    pub fn seat_alone(&mut self, value: Value, is_high: bool) -> bool {
        let web = self.webs[value.index()];
        match self.seats[web.index()] {
            Seat::Free => {
                self.seats[web.index()] = Seat::Alone { is_high };
                self.taken.push(web);
                is_high
            }
            Seat::Alone { is_high } | Seat::Beside { is_high, .. } => is_high,
        }
    }

    /// If two values share a pair or are free to, says whether the first is the high one.
    pub fn seat_both(&mut self, values: [Value; 2]) -> Option<bool> {
        let [first, second] = values.map(|value| self.webs[value.index()]);
        match [first, second].map(|web| self.seats[web.index()]) {
            [Seat::Beside { mate, is_high }, _] if mate == second => Some(is_high),
            [Seat::Free, Seat::Free] if first != second => {
                self.seats[first.index()] = Seat::Beside { mate: second, is_high: false };
                self.seats[second.index()] = Seat::Beside { mate: first, is_high: true };
                self.taken.extend([first, second]);
                Some(false)
            }
            _ => None,
        }
    }

    /// 0 if two values share a pair, and 1 if they are free to.
    pub fn cost(&self, values: [Value; 2]) -> Option<u32> {
        let [first, second] = values.map(|value| self.webs[value.index()]);
        match self.seats[first.index()] {
            Seat::Beside { mate, .. } if mate == second => Some(0),
            Seat::Free if first != second && self.seats[second.index()] == Seat::Free => Some(1),
            _ => None,
        }
    }

    /// Keeps or frees the seats that were taken since the last call.
    pub fn settle(&mut self, keeps: bool) {
        self.taken.drain(..).filter(|_| !keeps).for_each(|web| self.seats[web.index()] = Seat::Free);
    }
}
