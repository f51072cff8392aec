//! Moves values to other VGPRs where their banks keep two instructions that are marked `PAIRED` from dual issue.
//!
//! Needs a finished colouring. What moves is a *web*: a value and the sums that go on in its register, if all are local
//! to a block and in no tuple. So no copy is added, and no short encoding lost.

use cranelift_entity::EntityRef;
use wavesmith_ir::reset;

use super::context::Context;
use super::group::Groups;
use crate::analysis::ranges::Range;
use crate::mir::dual::Half;
use crate::mir::{InstFlags, Value};
use crate::regalloc::Usage;
use crate::regalloc::bank::{Assignment, Bank};

const BANKS: u16 = 4;
/// Of the VGPRs that cost no wave, so many may be taken, and so many are left for spilled SGPRs.
const SPARE_VGPRS: u32 = 6;
const KEPT_VGPRS: u32 = 4;
/// A web that is in more pairs stays where it is.
const MOST_PAIRS: u8 = 16;
const NONE: u32 = u32::MAX;

/// Indexed by value. All but `head` and `is_fixed` count only for the first value of a web.
#[derive(Clone, Copy)]
struct Web {
    head: Value,
    is_fixed: bool,
    has_moved: bool,
    number: u16,
    range: Range,
    /// The latest of its `Mention`s, and their number.
    mention: u32,
    mentions: u8,
}

/// A web is an operand of a pair.
struct Mention {
    pair: u32,
    previous: u32,
}

/// For each register, a bit for each point at which it is busy.
#[derive(Default)]
struct Timetable {
    words: Vec<u64>,
    stride: usize,
}

impl Timetable {
    /// The words that hold `range` of a register, each with its bits.
    #[inline]
    fn cells(&self, number: u16, range: Range) -> impl Iterator<Item = (usize, u64)> + use<> {
        let (first, last) = (range.start as usize / 64, (range.end as usize - 1) / 64);
        let row = usize::from(number) * self.stride;
        (first..last + 1).map(move |word| {
            let from = if word == first { u64::MAX << (range.start % 64) } else { u64::MAX };
            let to = if word == last { u64::MAX >> (63 - (range.end - 1) % 64) } else { u64::MAX };
            (row + word, from & to)
        })
    }

    fn occupy(&mut self, number: u16, range: Range) {
        self.cells(number, range).for_each(|(word, bits)| self.words[word] |= bits);
    }

    fn release(&mut self, number: u16, range: Range) {
        self.cells(number, range).for_each(|(word, bits)| self.words[word] &= !bits);
    }

    fn is_free(&self, number: u16, range: Range) -> bool {
        self.cells(number, range).all(|(word, bits)| self.words[word] & bits == 0)
    }
}

#[derive(Default)]
pub(super) struct Pairs {
    /// Each with its number of clashes.
    pairs: Vec<([Half; 2], u32)>,
    webs: Vec<Web>,
    mentions: Vec<Mention>,
    /// The webs that can move and are in a pair.
    movable: Vec<Value>,
    timetable: Timetable,
}

impl Pairs {
    /// `is_by_regalloc2` tells whether that chose the register of a value in no tuple.
    pub fn run(
        &mut self,
        cx: &Context,
        groups: &Groups,
        is_by_regalloc2: impl Fn(Value) -> bool,
        assignment: &mut Assignment,
        usage: &mut Usage,
    ) {
        self.find_pairs(cx, assignment);
        if self.pairs.iter().all(|&(_, clashes)| clashes == 0) {
            return;
        }
        let registers = usage.registers + spare_vgprs(cx, usage.registers);
        self.find_webs(cx, assignment);
        self.fill_timetable(cx, groups, assignment, registers);
        (0..self.movable.len()).for_each(|index| self.improve(cx, self.movable[index], registers as u16));
        for &value in &cx.liveness.values {
            let web = &self.webs[self.webs[value.index()].head.index()];
            if web.has_moved && assignment[value].number != web.number {
                assignment[value].number = web.number;
                usage.registers = usage.registers.max(u32::from(web.number) + 1);
                usage.regalloc2_values -= u32::from(is_by_regalloc2(value));
            }
        }
    }

    fn find_pairs(&mut self, cx: &Context, assignment: &Assignment) {
        let func = cx.func;
        self.pairs.clear();
        let insts = cx.graph.nodes().flat_map(|node| func[cx.graph.block(node)].insts.array_windows());
        for [first, second] in insts.filter(|[first, _]| first.flags.contains(InstFlags::PAIRED)) {
            let half = |inst| {
                let result = func.defined_values(inst).next()?;
                let half = Half::of(func, inst, |addend| assignment[addend] == assignment[result])?;
                let is_ordinary = |value: Value| assignment[value].bank == Bank::Vector;
                (is_ordinary(result) && half.ports.into_iter().flatten().all(is_ordinary)).then_some(half)
            };
            if let Some((first, second)) = half(first).zip(half(second)) {
                let clashes = first.clashes(&second, func.target, |value| assignment[value].number);
                self.pairs.push(([first, second], clashes));
            }
        }
    }

    fn find_webs(&mut self, cx: &Context, assignment: &Assignment) {
        let (func, liveness, webs) = (cx.func, cx.liveness, &mut self.webs);
        let blank = Web {
            head: Value::new(0),
            is_fixed: true,
            has_moved: false,
            number: 0,
            range: Range::point(0),
            mention: NONE,
            mentions: 0,
        };
        webs.resize(webs.len().max(func.classes.len()), blank);
        for &value in &liveness.values {
            let life = liveness.life(value);
            let span = cx.graph.span(life.node);
            // Inputs, parameters and arguments touch an end of their block.
            let is_fixed = !life.is_local() || life.home.start == span.start || life.home.end == span.end;
            webs[value.index()] =
                Web { head: value, is_fixed, number: assignment[value].number, range: life.home, ..blank };
        }
        let reads = liveness.tuple_reads.iter().flat_map(|read| [read.dwords, read.tied]);
        let in_tuples = reads.chain(liveness.tuple_results.iter().copied()).flat_map(|it| it.of(func));
        for value in
            in_tuples.filter_map(|arg| arg.value()).chain(liveness.fixed_results.iter().map(|it| it.0))
        {
            webs[value.index()].is_fixed = true;
        }
        for sum in liveness.accumulations.iter().filter(|it| assignment[it.result] == assignment[it.addend]) {
            let (head, Web { is_fixed, range, .. }) =
                (webs[sum.addend.index()].head, webs[sum.result.index()]);
            webs[sum.result.index()].head = head;
            webs[head.index()].is_fixed |= is_fixed;
            webs[head.index()].range.end = range.end;
        }

        self.mentions.clear();
        self.movable.clear();
        for ((halves, _), pair) in self.pairs.iter_mut().zip(0..) {
            for half in halves {
                for value in half.ports.iter_mut().flatten().chain([&mut half.result]) {
                    *value = webs[value.index()].head;
                    let web = &mut webs[value.index()];
                    if !web.is_fixed
                        && self.mentions.get(web.mention as usize).is_none_or(|it| it.pair != pair)
                    {
                        self.movable.extend((web.mentions == 0).then_some(*value));
                        self.mentions.push(Mention { pair, previous: web.mention });
                        (web.mention, web.mentions) = (self.mentions.len() as u32 - 1, web.mentions + 1);
                        web.is_fixed = web.mentions > MOST_PAIRS;
                    }
                }
            }
        }
    }

    fn fill_timetable(&mut self, cx: &Context, groups: &Groups, assignment: &Assignment, registers: u32) {
        let (timetable, points) = (&mut self.timetable, cx.graph.points());
        timetable.stride = points.div_ceil(64) as usize;
        reset(&mut timetable.words, timetable.stride * registers as usize, 0);
        for &value in &cx.liveness.values {
            cx.liveness
                .ranges(value)
                .iter()
                .for_each(|&range| timetable.occupy(assignment[value].number, range));
        }
        groups.temporaries.iter().for_each(|it| timetable.occupy(it.number, it.range));
    }

    /// Moves `head` to the bank in which it spoils the fewest pairs, if that has a free register.
    fn improve(&mut self, cx: &Context, head: Value, registers: u16) {
        let Pairs { pairs, webs, mentions, timetable, .. } = self;
        let web = webs[head.index()];
        let mention = |index: u32| mentions.get(index as usize);
        let own =
            std::iter::successors(mention(web.mention), |it| mention(it.previous)).map(|it| it.pair as usize);
        // The first clash loses the pair. The others only make it harder to mend.
        let cost = |clashes: u32| clashes + u32::from(clashes > 0);
        let mut least: u32 = own.clone().map(|pair| cost(pairs[pair].1)).sum();
        if web.is_fixed || least == 0 {
            return;
        }
        let clashes =
            |[first, second]: &[Half; 2], number| {
                first.clashes(second, cx.func.target, |it| {
                    if it == head { number } else { webs[it.index()].number }
                })
            };
        let mut best = None;
        // The other parity comes first, since it mends the most.
        for bank in [1, 3, 2].map(|step| (web.number + step) % BANKS) {
            let total = own.clone().map(|pair| cost(clashes(&pairs[pair].0, bank))).sum();
            if total < least
                && let Some(number) =
                    (bank..registers).step_by(BANKS.into()).find(|&it| timetable.is_free(it, web.range))
            {
                (least, best) = (total, Some(number));
            }
            if least == 0 {
                break;
            }
        }
        if let Some(number) = best {
            own.for_each(|pair| pairs[pair].1 = clashes(&pairs[pair].0, number));
            timetable.release(web.number, web.range);
            timetable.occupy(number, web.range);
            webs[head.index()] = Web { number, has_moved: true, ..web };
        }
    }
}

/// How many VGPRs beyond the first `registers` may be taken.
fn spare_vgprs(cx: &Context, registers: u32) -> u32 {
    let (func, target) = (cx.func, cx.func.target);
    let waves = target.waves_for_vgprs(registers).min(func.max_waves);
    let free = target.max_vgprs_for_waves(waves).min(cx.limit()).saturating_sub(registers + KEPT_VGPRS);
    if cx.is_topmost { free.min(SPARE_VGPRS) } else { 0 }
}
