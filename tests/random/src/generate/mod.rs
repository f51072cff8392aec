//! Writes random programs that are valid, end, and are free of races.
//!
//! A program is built in one walk, as statements that assign to variables. Every value that is kept for reuse
//! is fully specified, except that a float may be any quiet NaN or either zero. Results with more freedom are
//! only stored, where the comparison allows for it.
//!
//! A program that is to become SPIR-V keeps to what `crate::spirv` can write.

pub(crate) mod assembly;
mod atomics;
mod callees;
mod calls;
mod control;
mod float;
mod halves;
mod integer;
mod memory;
mod messages;
mod pixel;
mod program;
mod resource;
mod sweep;
mod variables;
mod wave;

use cranelift_entity::PrimaryMap;
use fastrand::Rng;
use wavesmith_ir::assembly::{Assembly, AssemblyId};
use wavesmith_ir::op::{Access, AtomicOp, FloatCond, IntCond, Space};
use wavesmith_ir::{Builder, Op, SourceLoc, Type, Value};
use wavesmith_isa::Target;

pub use program::{Generated, generate};

use crate::Features;
use crate::layout::RESULT_BYTES;

/// The location of instructions that keep a program free of races, and that shrinking must leave in place.
/// Instructions that share a higher location may be removed only together.
pub(crate) const PINNED: SourceLoc = SourceLoc(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    Int(Type),
    Float(Type),
}

impl Class {
    pub const BOOL: Class = Class::Int(Type::Bool);
    pub const WORD: Class = Class::Int(Type::B32);

    pub fn ty(self) -> Type {
        let (Class::Int(ty) | Class::Float(ty)) = self;
        ty
    }
}

#[derive(Clone, Copy, Debug)]
struct Known {
    value: Value,
    class: Class,
    /// Made from uniform values. Control flow may have made it divergent since, so nothing relies on this.
    uniform: bool,
}

/// The values that a point in the program can use.
#[derive(Clone, Debug, Default)]
struct Scope {
    variables: Vec<Known>,
    /// Earlier results that dominate this point, oldest first.
    results: Vec<Known>,
}

/// What the enclosing constructs allow.
#[derive(Clone, Debug, Default)]
struct Context {
    /// The variables that may be assigned.
    writable: Vec<usize>,
    /// All work-items that still run come here equally often, so a barrier may stand here.
    lockstep: bool,
    /// Inside a cycle with several entries, or in SPIR-V after a case falls through, nothing says which lanes run together.
    unconverged: bool,
    depth: u32,
    divergent_loops: u32,
    /// Of the innermost loop.
    counter: Option<Value>,
    /// An estimate of how often this point runs.
    repeats: u32,
}

/// Values that every function has at hand.
#[derive(Clone, Copy, Debug)]
struct Anchors {
    arguments: Value,
    /// The work-item's number in its workgroup, and in the grid.
    local: Value,
    item: Value,
    record: Value,
    input: Value,
    /// Random words that no optimiser can see through: the same in all work-items, and one for each.
    uniform_noise: Value,
    lane_noise: Value,
}

/// What all functions of a program share.
struct Shared {
    rng: Rng,
    features: Features,
    target: Target,
    is_pixel: bool,
    is_spirv: bool,
    /// It is a kernel, whose calls need not be inlined.
    keeps_calls: bool,
    has_merges: bool,
    /// Work-items add to the counter in LDS. One that did so on its way past the barriers would race with its readers.
    counts_in_lds: bool,
    /// Assembly that feeds `strict_wqm` keeps the VGPRs that it names to itself, which the tight limit has no room for.
    names_vgprs: bool,
    /// Inline assembly may use AGPRs.
    names_agprs: bool,
    group: [u32; 3],
    group_size: u32,
    groups: u32,
    /// Set once the entry point has sent its message.
    channel: Option<messages::Channel>,
    globals: memory::Globals,
    /// The sizes of the variables that every function has.
    global_variables: Vec<u32>,
    families: Vec<callees::Family>,
    assemblies: PrimaryMap<AssemblyId, Assembly>,
    next_result: u32,
    last_location: u32,
    has_nested_divergent_loops: bool,
}

impl Shared {
    fn has_variables(&self) -> bool {
        self.is_spirv && self.features.contains(Features::PRIVATE)
    }

    /// One of the choices whose features are on. The first must always be.
    fn pick_enabled<T: Copy>(&mut self, choices: &[(Features, T)]) -> T {
        loop {
            let (needs, choice) = choices[self.rng.usize(..choices.len())];
            if self.features.contains(needs) {
                return choice;
            }
        }
    }

    fn int_type(&mut self) -> Type {
        let word = (Features::empty(), Type::B32);
        let (wide, narrow) = (Features::WIDE, Features::NARROW);
        self.pick_enabled(&[
            word,
            word,
            word,
            word,
            (wide, Type::B64),
            (narrow, Type::B16),
            (narrow, Type::B8),
        ])
    }

    fn float_type(&mut self) -> Type {
        let single = (Features::empty(), Type::B32);
        self.pick_enabled(&[
            single,
            single,
            single,
            (Features::HALF, Type::B16),
            (Features::DOUBLE, Type::B64),
        ])
    }

    fn class(&mut self) -> Class {
        match self.rng.u32(..10) {
            0 => Class::BOOL,
            1..4 if self.features.contains(Features::FLOAT) => Class::Float(self.float_type()),
            _ => Class::Int(self.int_type()),
        }
    }
}

/// Writes one function.
struct Writer<'a> {
    code: Builder<'a>,
    shared: &'a mut Shared,
    anchors: Anchors,
    scope: Scope,
    in_memory: Vec<variables::Variable>,
    /// Private memory of a caller, and the blocks of the stack that this point may use.
    borrowed: Option<Value>,
    stack_blocks: Vec<Value>,
    /// The function's own family and its fuel, if it may call that.
    recursion: Option<(callees::Family, Value)>,
    /// An estimate of the instructions that its calls run.
    work_of_calls: u32,
    context: Context,
    /// Expressions use only uniform values.
    uniform: bool,
    labels: Vec<control::Label>,
    /// What a `return` gives, where one may stand.
    returns: Option<Vec<Class>>,
    pixel: Option<pixel::Inputs>,
}

impl Writer<'_> {
    fn has(&self, feature: Features) -> bool {
        self.shared.features.contains(feature)
    }

    fn below(&mut self, bound: u32) -> u32 {
        self.shared.rng.u32(..bound)
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.below(100) < percent
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.shared.rng.usize(..choices.len())]
    }

    /// One of `ops` that the program's format has for `ty`.
    fn pick_op(&mut self, ops: &[Op], ty: Type) -> Op {
        loop {
            let op = self.pick(ops);
            if !self.shared.is_spirv || crate::spirv::has_operation(op, ty) {
                return op;
            }
        }
    }

    /// Likewise.
    fn pick_atomic(&mut self, atomics: &[AtomicOp]) -> AtomicOp {
        loop {
            let atomic = self.pick(atomics);
            if !self.shared.is_spirv || crate::spirv::atomic_opcode(atomic).is_some() {
                return atomic;
            }
        }
    }

    fn int_type(&mut self) -> Type {
        self.shared.int_type()
    }

    fn float_type(&mut self) -> Type {
        self.shared.float_type()
    }

    /// A tree of at most `depth` operations above values that exist already.
    fn expression(&mut self, class: Class, depth: u32) -> Value {
        if depth == 0 || self.chance(20) {
            return self.leaf(class);
        }
        let value = match class {
            _ if self.chance(7) => {
                let args = [Class::BOOL, class, class].map(|class| self.expression(class, depth - 1));
                self.code.op(Op::Select, &args)
            }
            Class::BOOL => self.predicate(depth - 1),
            Class::Int(ty) => self.integer(ty, depth - 1),
            Class::Float(ty) => self.float(ty, depth - 1),
        };
        self.remember(value, class)
    }

    fn word(&mut self, depth: u32) -> Value {
        self.expression(Class::WORD, depth)
    }

    /// Runs `write` with expressions limited to uniform values if `uniform`, or else as they are.
    fn uniformly<T>(&mut self, uniform: bool, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.uniform;
        self.uniform |= uniform;
        let written = write(self);
        self.uniform = outer;
        written
    }

    /// Runs `write` with its instructions at `location`.
    fn at<T>(&mut self, location: SourceLoc, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.code.loc, location);
        let written = write(self);
        self.code.loc = outer;
        written
    }

    fn remember(&mut self, value: Value, class: Class) -> Value {
        self.scope.results.push(Known { value, class, uniform: self.uniform });
        value
    }

    fn leaf(&mut self, class: Class) -> Value {
        const RECENT: usize = 24;
        if class == Class::WORD
            && !self.uniform
            && !self.in_memory.is_empty()
            && self.chance(25)
            && let Some(word) = self.read_variable()
        {
            return word;
        }
        let Scope { variables, results } = &self.scope;
        let pool = match self.shared.rng.u32(..20) {
            0..3 => return self.constant(class),
            3..12 => &variables[..],
            12..19 => &results[results.len().saturating_sub(RECENT)..],
            _ => &results[..],
        };
        let (front, back) = pool.split_at(self.shared.rng.usize(..=pool.len()));
        let fits = |known: &&Known| known.class == class && (known.uniform || !self.uniform);
        match back.iter().chain(front).chain(variables).find(fits) {
            Some(known) => known.value,
            None => self.fresh(class),
        }
    }

    fn constant(&mut self, class: Class) -> Value {
        let bits = match class {
            Class::Int(ty) => crate::data::edge_integer(&mut self.shared.rng, ty),
            Class::Float(ty) => crate::data::edge_float(&mut self.shared.rng, ty),
        };
        self.code.constant(class.ty(), bits)
    }

    /// A value that comes straight from the inputs.
    fn fresh(&mut self, class: Class) -> Value {
        let value = match class {
            Class::BOOL => self.opaque_condition(50),
            Class::Int(ty) => self.read_input(ty),
            Class::Float(ty) if self.chance(70) => self.tame_float(ty, 0),
            Class::Float(ty) => {
                let bits = self.read_input(ty);
                self.bits_as_float(bits)
            }
        };
        self.remember(value, class)
    }

    /// A condition that holds about so often, and that no optimiser can decide.
    fn opaque_condition(&mut self, percent: u32) -> Value {
        let noise = if self.uniform { self.anchors.uniform_noise } else { self.anchors.lane_noise };
        let factor = self.shared.rng.u32(..) | 1;
        let mixed = self.code.op_imm(Op::IMul, noise, factor.into());
        self.code.op_imm(Op::ICmp(IntCond::Ult), mixed, u64::from(u32::MAX / 100 * percent))
    }

    /// A float with all its bits specified: NaN and both zeros become a constant.
    fn settled(&mut self, value: Value) -> Value {
        let is_plain = self.code.op_imm(Op::FCmp(FloatCond::One), value, 0);
        let otherwise = self.float_constant(self.code.ty(value), 0.75);
        self.code.select(is_plain, value, otherwise)
    }

    /// A word that depends on all bits of a value.
    fn digest(&mut self, value: Value, class: Class) -> Value {
        let value = if matches!(class, Class::Float(_)) { self.settled(value) } else { value };
        let low = self.code.resize(value, Type::B32, false);
        if class.ty() != Type::B64 {
            return low;
        }
        let high = self.code.op(Op::High, &[value]);
        self.code.op(Op::ISub, &[low, high])
    }

    /// Makes a value matter: it goes into a variable, or else into the results.
    fn consume(&mut self, value: Value, class: Class) {
        self.remember(value, class);
        if !self.in_memory.is_empty() && self.chance(40) {
            let word = self.digest(value, class);
            return self.assign_variable(word);
        }
        let start = self.shared.rng.usize(..=self.context.writable.len());
        let (front, back) = self.context.writable.split_at(start);
        let fits = |&&index: &&usize| {
            let variable = self.scope.variables[index];
            (variable.class == class || variable.class == Class::WORD) && variable.uniform == self.uniform
        };
        let Some(&index) = back.iter().chain(front).find(fits).filter(|_| self.shared.rng.u32(..10) != 0)
        else {
            return self.observe(value);
        };
        let old = self.scope.variables[index];
        let value = if old.class == class { value } else { self.digest(value, class) };
        self.scope.variables[index].value = match old.class {
            _ if self.chance(25) => value,
            Class::BOOL => self.code.op(Op::Xor, &[old.value, value]),
            Class::Float(_) => self.code.op(Op::FSub, &[value, old.value]),
            Class::Int(_) => {
                let op = self.pick(&[Op::IAdd, Op::Xor, Op::ISub]);
                self.code.op(op, &[value, old.value])
            }
        };
    }

    /// The offset of `bytes` bytes, a power of two up to 16, among the results.
    fn result_offset(&mut self, bytes: u32) -> u32 {
        let offset = self.shared.next_result.next_multiple_of(bytes) % RESULT_BYTES;
        self.shared.next_result = offset + bytes;
        offset
    }

    fn result_address(&mut self, bytes: u32) -> Value {
        let offset = self.result_offset(bytes);
        self.at(PINNED, |writer| writer.code.op_imm(Op::PtrAdd, writer.anchors.record, offset.into()))
    }

    /// Stores a value, specified or not, among the results.
    fn observe(&mut self, value: Value) {
        let value =
            if self.code.ty(value) == Type::Bool { self.code.resize(value, Type::B32, false) } else { value };
        let bytes = self.code.ty(value).bytes();
        let address = self.result_address(bytes);
        self.code.store(Access::new(Space::Global, bytes), address, value);
    }

    /// Writes statements until about `size` more instructions exist.
    fn statements(&mut self, size: u32) {
        let end = self.code.func.inst_count() + size as usize;
        while let Some(left @ 1..) = end.checked_sub(self.code.func.inst_count()) {
            self.statement(left as u32);
        }
    }

    fn statement(&mut self, room: u32) {
        let may_nest = room >= 8 && self.context.depth < 6;
        let (is_converged, is_spirv) = (!self.context.unconverged, self.shared.is_spirv);
        let keeps_calls = self.shared.keeps_calls;
        let may_use_pixels = self.pixel.is_some() || is_spirv && self.shared.is_pixel;
        match self.below(100) {
            0..14 if may_nest && self.has(Features::BRANCHES) => self.conditional(room),
            14..32 if may_nest && self.has(Features::LOOPS) && self.context.repeats < 20 => {
                self.counted_loop(room)
            }
            32..34 if may_nest && self.has(Features::BRANCHES) => self.switch(room),
            34..37 if may_nest && self.has(Features::GOTO) => self.goto_region(room),
            37..44 if self.has(Features::ESCAPES) => self.escape(),
            44..46 if self.has(Features::CALLS) => self.call(),
            // SPIR-V has calls and switches in place of gotos.
            34..36 if may_nest && is_spirv && self.has(Features::BRANCHES) => self.switch(room),
            82..87 if is_spirv && self.has(Features::CALLS) => self.call(),
            93..98 if keeps_calls && self.has(Features::CALLS) => self.call(),
            98 if keeps_calls && may_nest && self.has(Features::STACK) => self.with_stack_block(room),
            99 if keeps_calls && self.has(Features::CALLS) => self.read_launch_size(),
            46..47 if self.has(Features::UNDEF) => self.partly_defined(),
            87..93 if let Some(channel) = self.shared.channel => self.receive(channel),
            47..49
                if self.has(Features::LOOPS | Features::GLOBAL) && !is_spirv && self.context.repeats < 9 =>
            {
                self.sweep()
            }
            47..59 => self.memory_statement(),
            59..63 => self.resource_statement(),
            63..70 if is_converged => self.wave_statement(),
            70..82 if is_converged && may_use_pixels => self.pixel_statement(),
            82..87 if self.has(Features::LOOSE) => self.loose_statement(),
            96.. if self.has(Features::HALF) && self.has(Features::FLOAT) => self.on_vectors_of_halves(),
            _ => {
                let (class, uniform, depth) = (self.shared.class(), self.chance(30), 1 + self.below(3));
                self.uniformly(uniform, |writer| {
                    let value = writer.expression(class, depth);
                    writer.consume(value, class);
                });
            }
        }
    }

    fn loose_statement(&mut self) {
        let uniform = self.chance(25);
        let is_float = self.has(Features::FLOAT) && self.chance(75);
        let value =
            self.uniformly(
                uniform,
                |writer| if is_float { writer.loose_float() } else { writer.loose_integer() },
            );
        self.observe(value);
    }
}
