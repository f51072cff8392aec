//! The banks of registers, and the record of who got which.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use wavesmith_ir::index;

use crate::mir::{Arg, BlockData, Class, Function, Links, SpillArea, Value};

/// Registers that are allocated together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Bank {
    /// SGPRs, live along the wave graph.
    #[default]
    Scalar,
    /// VGPRs, live along the lane graph.
    Vector,
    /// VGPRs that are written in lanes beyond those of their block. They are live along the wave graph, and lie
    /// above the others.
    WholeWave,
    /// AGPRs, live along the lane graph. `agprs` moves values here from the vector bank.
    Accumulator,
    /// Handed out by `vcc`, before allocation.
    Vcc,
    /// For results that nothing reads.
    Null,
}

impl Bank {
    pub fn holds_vgprs(self) -> bool {
        matches!(self, Bank::Vector | Bank::WholeWave | Bank::Accumulator)
    }

    pub fn follows_lanes(self) -> bool {
        matches!(self, Bank::Vector | Bank::Accumulator)
    }

    /// The registers of its file that `func` may have.
    pub fn limit(self, func: &Function) -> u32 {
        match self {
            Bank::Vector | Bank::WholeWave => func.max_vgprs,
            Bank::Accumulator => func.max_agprs,
            Bank::Scalar | Bank::Vcc | Bank::Null => func.max_sgprs,
        }
    }

    /// The place of a block in the graph that the bank is live along.
    pub fn links(self, data: &BlockData) -> &Links {
        if self.follows_lanes() { &data.lane } else { &data.wave }
    }

    pub fn links_mut(self, data: &mut BlockData) -> &mut Links {
        if self.follows_lanes() { &mut data.lane } else { &mut data.wave }
    }

    /// One of its spill slots, as an operand.
    pub fn slot(self, index: u32) -> Arg {
        match self {
            Bank::Vector => Arg::Slot(SpillArea::Vector, index),
            Bank::WholeWave => Arg::Slot(SpillArea::WholeWave, index),
            Bank::Accumulator => Arg::Slot(SpillArea::Agprs, index),
            Bank::Scalar | Bank::Vcc | Bank::Null => Arg::Slot(SpillArea::Scalar, index),
        }
    }
}

/// Something for each bank that allocation fills.
#[derive(Clone, Copy, Default)]
pub(super) struct PerBank<T>(pub [T; 4]);

impl<T> PerBank<T> {
    pub fn new(scalar: T, vector: T, whole_wave: T, accumulator: T) -> Self {
        PerBank([scalar, vector, whole_wave, accumulator])
    }
}

index!(PerBank<T>[Bank] -> T: |all, bank| all.0[bank as usize]);

/// A register, counted from the start of its bank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Place {
    pub bank: Bank,
    pub number: u16,
}

impl Place {
    pub fn first_of(bank: Bank) -> Place {
        Place { bank, number: 0 }
    }
}

/// Indexed by value. A value's bank is known from the start, and its number once that bank is allocated.
#[derive(Default)]
pub(super) struct Assignment {
    values: Vec<Place>,
    /// Where each tuple that is read starts, by the position of its first dword in the function's pool.
    pub tuples: Vec<Place>,
    /// For a value that spilling or `agprs` made, the one that it stands for.
    originals: FxHashMap<Value, Value>,
}

impl Assignment {
    pub fn reset(&mut self, func: &Function) {
        self.values.clear();
        self.values.extend(
            func.classes.values().map(|&class| {
                Place::first_of(if class == Class::Vgpr { Bank::Vector } else { Bank::Scalar })
            }),
        );
        for value in &func.whole_wave {
            self.values[value.index()].bank = Bank::WholeWave;
        }
        self.originals.clear();
    }

    pub fn new_value(&mut self, func: &mut Function, place: Place) -> Value {
        self.values.push(place);
        func.new_value(if place.bank.holds_vgprs() { Class::Vgpr } else { Class::Sgpr })
    }

    /// A value of `bank` that will hold what `original` does.
    pub fn new_copy(&mut self, func: &mut Function, bank: Bank, original: Value) -> Value {
        let copy = self.new_value(func, Place::first_of(bank));
        self.originals.insert(copy, self.original(original));
        copy
    }

    pub fn original(&self, value: Value) -> Value {
        self.originals.get(&value).copied().unwrap_or(value)
    }

    /// Goes back to the values of `unspilled`.
    pub fn forget_spills(&mut self, unspilled: &Function) {
        self.values.truncate(unspilled.classes.len());
        for place in self.values.iter_mut().filter(|place| place.bank == Bank::Accumulator) {
            place.bank = Bank::Vector;
        }
        self.originals.clear();
    }
}

index!(Assignment[Value] -> Place: |assignment, value| assignment.values[value.index()]);
