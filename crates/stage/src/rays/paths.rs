//! Straight-line writing of code that branches: the state as values, which become parameters where paths meet.

use std::ops::Range;

use smallvec::SmallVec;
use wavesmith_ir::op::{Access, IntCond, Space};
use wavesmith_ir::{Block, Builder, Flags, Op, Type, Value};
use wavesmith_isa::Target;

use super::state::{FLAGS, WORDS};
use super::{KnownRay, RayFlags, Stack, Traversal, format};

/// A block that has no end yet, and the state there.
#[derive(Clone, Copy)]
pub struct Path {
    block: Block,
    pub words: [Value; WORDS],
}

pub struct Walker<'a, 'f> {
    pub code: &'a mut Builder<'f>,
    pub target: Target,
    pub is_wide: bool,
    pub stack: Stack,
    pub known: KnownRay,
    pub words: [Value; WORDS],
    /// The paths that have left the search.
    pub exits: Vec<Path>,
    /// The current one is among them.
    pub has_left: bool,
    state: Value,
}

impl<'a, 'f> Walker<'a, 'f> {
    pub fn new(code: &'a mut Builder<'f>, traversal: Traversal, state: Value) -> Walker<'a, 'f> {
        let (Traversal { target, stack, known }, words) = (traversal, [code.func.undef(Type::B32); WORDS]);
        let is_wide = format::is_wide(target);
        Walker { code, target, is_wide, stack, known, words, exits: Vec::new(), has_left: false, state }
    }

    pub fn get<const N: usize>(&self, first: usize) -> [Value; N] {
        std::array::from_fn(|index| self.words[first + index])
    }

    pub fn set(&mut self, first: usize, values: &[Value]) {
        self.words[first..][..values.len()].copy_from_slice(values);
    }

    pub fn set_to(&mut self, word: usize, constant: u32) {
        self.words[word] = self.code.u32(constant);
    }

    /// Leaves nothing in `words` that is worth a register.
    pub fn forget(&mut self, words: Range<usize>) {
        self.words[words].fill(self.code.func.undef(Type::B32));
    }

    fn address(&mut self, word: usize) -> Value {
        let offset = self.code.u32(4 * word as u32);
        self.code.flagged(Op::PtrAdd, Flags::NO_UNSIGNED_WRAP | Flags::IN_BOUNDS, &[self.state, offset])
    }

    /// Takes up to 16 words from the ray's memory.
    pub fn load(&mut self, words: Range<usize>) {
        let (address, types) = (self.address(words.start), &[Type::B32; 16][..words.len()]);
        let loaded =
            self.code.inst(Op::Load(Access::new(Space::Private, 4)), Flags::empty(), &[address], types);
        words.zip(loaded).for_each(|(word, value)| self.words[word] = value);
    }

    pub fn store(&mut self, words: Range<usize>) {
        let mut args = SmallVec::<[Value; 17]>::from_slice(&[self.address(words.start)]);
        args.extend_from_slice(&self.words[words]);
        self.code.effect(Op::Store(Access::new(Space::Private, 4)), &args);
    }

    fn truth(&self, condition: Value) -> Option<bool> {
        self.code.func.as_constant(condition).map(|bits| bits != 0)
    }

    /// Whether the ray has any of `flags`.
    pub fn has(&mut self, flags: RayFlags) -> Value {
        match self.known.has(flags) {
            Some(truth) => self.code.bool(truth),
            None => format::has_any(self.code, self.words[FLAGS], flags.bits()),
        }
    }

    pub fn lacks(&mut self, flags: RayFlags) -> Value {
        let has = self.has(flags);
        self.not(has)
    }

    pub fn compare(&mut self, cond: IntCond, value: Value, constant: u32) -> Value {
        self.code.op_imm(Op::ICmp(cond), value, constant.into())
    }

    pub fn not(&mut self, a: Value) -> Value {
        match self.truth(a) {
            Some(truth) => self.code.bool(!truth),
            None => self.code.not(a),
        }
    }

    pub fn and(&mut self, a: Value, b: Value) -> Value {
        match (self.truth(a), self.truth(b)) {
            (Some(false), _) | (_, Some(true)) => a,
            (Some(true), _) | (_, Some(false)) => b,
            _ => self.code.op(Op::And, &[a, b]),
        }
    }

    pub fn or(&mut self, a: Value, b: Value) -> Value {
        match (self.truth(a), self.truth(b)) {
            (Some(true), _) | (_, Some(false)) => a,
            (Some(false), _) | (_, Some(true)) => b,
            _ => self.code.op(Op::Or, &[a, b]),
        }
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        match self.truth(condition) {
            Some(false) => if_false,
            None if if_true != if_false => self.code.select(condition, if_true, if_false),
            _ => if_true,
        }
    }

    fn path(&self) -> Path {
        Path { block: self.code.block, words: self.words }
    }

    /// Ends the current path, which goes on after the search.
    pub fn leave(&mut self) {
        self.exits.push(self.path());
        self.has_left = true;
    }

    /// Goes on where `paths` meet.
    pub fn join(&mut self, paths: &[Path]) {
        self.has_left = paths.is_empty();
        let [first, others @ ..] = paths else { return };
        (self.code.block, self.words) = (first.block, first.words);
        if others.is_empty() {
            return;
        }
        let differs = |&word: &usize| others.iter().any(|path| path.words[word] != first.words[word]);
        let differing = SmallVec::<[usize; WORDS]>::from_iter((0..WORDS).filter(differs));
        let block = self.code.func.new_block();
        for path in paths {
            (self.code.block, self.words) = (path.block, path.words);
            self.jump(block, &differing);
        }
        self.arrive(block, &differing);
    }

    /// Ends the current block with a jump that passes `words`.
    pub fn jump(&mut self, target: Block, words: &[usize]) {
        let args = SmallVec::<[Value; WORDS]>::from_iter(words.iter().map(|&word| self.words[word]));
        self.code.jump(target, &args);
    }

    /// Goes on in `block`, and makes `words` its parameters.
    pub fn arrive(&mut self, block: Block, words: &[usize]) {
        self.code.block = block;
        for &word in words {
            self.words[word] = self.code.func.add_param(block, self.code.ty(self.words[word]));
        }
    }

    /// Emits only one side if the condition is a constant.
    pub fn choose(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        if let Some(truth) = self.truth(condition) {
            return if truth { then(self) } else { otherwise(self) };
        }
        let (words, [first, second]) = (self.words, [(); 2].map(|()| self.code.func.new_block()));
        self.code.branch(condition, (first, &[]), (second, &[]));
        let mut ends = SmallVec::<[Path; 2]>::new();
        self.code.block = first;
        then(self);
        ends.extend((!self.has_left).then(|| self.path()));
        (self.code.block, self.words, self.has_left) = (second, words, false);
        otherwise(self);
        ends.extend((!self.has_left).then(|| self.path()));
        self.join(&ends);
    }

    pub fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        self.choose(condition, then, |_| {});
    }
}
