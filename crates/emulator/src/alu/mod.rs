//! What ALU instructions compute, for one lane, and which bits of the result are undefined.
//!
//! An operation is a plain function of bits. Poison needs no rule of its own for each one: see
//! [`Operation::evaluate`].

pub(crate) mod atomic;
mod bits;
mod compare;
mod convert;
pub(crate) mod float;
mod integer;
pub(crate) mod narrow;
mod real;
mod scalar;
mod types;

use std::ops::Range;

use wavesmith_isa::{Omod, Opcode, Predicate, Target};

use self::float::Mode;
use self::types::Output;
use crate::column::{Column, MAX_LANES};
use crate::options::Approximation;
use crate::word::Wide;

/// The most sources that an operation has, counting implicit ones such as SCC.
pub(crate) const MAX_SOURCES: usize = 4;

/// The low and the high dword of each source, by lane.
pub(crate) type SourceColumns<'a> = [[&'a Column; 2]; MAX_SOURCES];

/// What an operation gives, by lane.
#[derive(Debug)]
pub(crate) struct ResultColumns {
    pub value: [Column; 2],
    /// The carry or the outcome of a compare.
    pub flag: Column,
}

/// Everything but its sources that an operation's result depends on.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Env {
    pub mode: Mode,
    pub approximation: Approximation,
    pub clamp: bool,
    pub omod: Omod,
    pub predicate: Predicate,
    /// Bit n: source n is a half in mixed-precision math, or is signed in a dot product. For `v_bitop3` it is
    /// the truth table.
    pub source_kinds: u8,
}

type LaneFunction = fn(&[u64; MAX_SOURCES], &Env) -> (u64, bool);
type WaveFunction = fn(&SourceColumns, &mut ResultColumns, &Env, Range<usize>);

/// The meaning of one opcode.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Operation {
    pub lane: LaneFunction,
    /// The same for a run of quads at once, without `clamp` or `omod`. Only common opcodes have it.
    pub wave: Option<WaveFunction>,
}

impl Operation {
    /// The operation of an ALU opcode, when floats round to nearest.
    pub fn of(opcode: Opcode, target: Target) -> Option<Operation> {
        if let Some(compare) = opcode.compare() {
            return compare::operation(compare);
        }
        real::operation(opcode, target)
            .or_else(|| convert::operation(opcode))
            .or_else(|| integer::operation(opcode))
            .or_else(|| bits::operation(opcode))
            .or_else(|| scalar::operation(opcode))
            .or_else(|| narrow::operation(opcode, target))
    }

    /// What stands in for this operation in the other rounding modes.
    pub fn with_directed_rounding(self, opcode: Opcode) -> Operation {
        real::directed(opcode).unwrap_or(self)
    }

    /// The result and the flag.
    ///
    /// If a source has undefined bits, the operation is run again with those bits set in several ways,
    /// and whatever changes is undefined. So masking, selecting and shifting out never raise an alarm.
    #[inline]
    pub fn evaluate(&self, sources: &[Wide; MAX_SOURCES], env: &Env) -> (Wide, Wide) {
        let (value, flag) = (self.lane)(&sources.map(|source| source.bits), env);
        let (mut value, mut flag) = (Wide::new(value), Wide::new(flag.into()));
        if sources.iter().any(|source| source.poison != 0) {
            self.probe(sources, env, &mut value, &mut flag);
        }
        (value, flag)
    }

    #[cold]
    fn probe(&self, sources: &[Wide; MAX_SOURCES], env: &Env, value: &mut Wide, flag: &mut Wide) {
        const ONES: u64 = u64::MAX;
        /// A small number as a double, a single and a half, and an odd shift count.
        const ORDINARY: u64 = 0x3fe1_0000_3f41_3901;
        /// Negative, and no NaN.
        const NEGATIVE: u64 = 0xfbad_0000_fbad_fb10;
        let equal = [sources[1].bits, sources[0].bits, 0, ONES];
        for fills in
            [[0; 4], [ONES; 4], [ONES, 0, ONES, 0], [0, ONES, 0, ONES], [ORDINARY; 4], [NEGATIVE; 4], equal]
        {
            let filled =
                std::array::from_fn(|i| sources[i].bits & !sources[i].poison | fills[i] & sources[i].poison);
            let (other_value, other_flag) = (self.lane)(&filled, env);
            value.poison |= value.bits ^ other_value;
            flag.poison |= flag.bits ^ u64::from(other_flag);
        }
    }
}

/// Runs `function` over whole quads, in a form that the host's compiler can vectorise.
#[inline(always)]
fn sweep<R: Output>(
    function: impl Fn(&[u64; MAX_SOURCES], &Env) -> (u64, bool),
    sources: &SourceColumns,
    results: &mut ResultColumns,
    env: &Env,
    quads: Range<usize>,
) {
    let env = Env { clamp: false, omod: Omod::None, ..*env };
    for lane in 4 * quads.start..4 * quads.end.min(MAX_LANES / 4) {
        let source =
            |i: usize| u64::from(sources[i][1].bits[lane]) << 32 | u64::from(sources[i][0].bits[lane]);
        let (value, flag) = function(&[source(0), source(1), source(2), source(3)], &env);
        results.value[0].bits[lane] = value as u32;
        if R::WIDE {
            results.value[1].bits[lane] = (value >> 32) as u32;
        }
        if R::FLAG {
            results.flag.bits[lane] = flag.into();
        }
    }
}

/// An [`Operation`] from a closure on typed values. The types come first, in one of three forms:
/// `T` for all values, `S => R` for the sources and the result, or `fn(A, B) -> R`. A last parameter
/// after `;` names the [`Env`]. A leading `fast` adds the whole-wave function.
macro_rules! op {
    (@build $wave:tt ($($name:tt: $input:ty),*) $($env:ident)? -> $output:ty, $body:expr) => {{
        #[inline(always)]
        fn lane(sources: &[u64; $crate::alu::MAX_SOURCES], env: &$crate::alu::Env) -> (u64, bool) {
            let [$($name,)* ..] = *sources;
            $(let $name = <$input as $crate::alu::types::Input>::read($name, env);)*
            $(let $env = env;)?
            <$output as $crate::alu::types::Output>::write($body, env)
        }
        $crate::alu::Operation { lane, wave: op!(@wave $wave lane $output) }
    }};
    (@wave plain $lane:ident $output:ty) => { None };
    (@wave fast $lane:ident $output:ty) => {
        Some(|sources, results, env, quads| $crate::alu::sweep::<$output>($lane, sources, results, env, quads))
    };
    (@types $wave:tt fn($($input:ty),*) -> $output:ty, |$($name:ident),* $(; $env:ident)?| $body:expr) => {
        op!(@build $wave ($($name: $input),*) $($env)? -> $output, $body)
    };
    (@types $wave:tt $input:ty => $output:ty, |$($name:ident),* $(; $env:ident)?| $body:expr) => {
        op!(@build $wave ($($name: $input),*) $($env)? -> $output, $body)
    };
    (@types $wave:tt $type:ty, $($closure:tt)*) => { op!(@types $wave $type => $type, $($closure)*) };
    (fast $($rest:tt)*) => { op!(@types fast $($rest)*) };
    ($($rest:tt)*) => { op!(@types plain $($rest)*) };
}
use op;
