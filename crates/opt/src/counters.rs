//! Strength reduction that takes no register: where a loop counts only to scale and shift the count, it counts in the
//! result instead. A count that only the next trip needs is computed last, and one that is only tested for its end
//! is tested after its step.

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;
use wavesmith_ir::analysis::{Loop, Loops};
use wavesmith_ir::op::IntCond;
use wavesmith_ir::{Block, Builder, Function, Inst, Op, Type, Value, ValueDef};

use crate::graph::{Change, Graph};

#[derive(Clone, Copy, Default)]
struct Uses {
    count: u32,
    /// The last two instructions among them.
    users: [Option<Inst>; 2],
}

struct Reducer<'a> {
    func: &'a mut Function,
    loops: &'a Loops,
    uses: Vec<Uses>,
    homes: SecondaryMap<Inst, Block>,
}

pub fn run(func: &mut Function, graph: &Graph) -> Change {
    if !graph.has_cycle() {
        return Change::None;
    }
    let (loops, mut homes) = (graph.loops(func), SecondaryMap::with_capacity(func.inst_count()));
    let mut uses = vec![Uses::default(); func.value_count()];
    for &block in graph.order() {
        for &inst in &func[block].insts {
            homes[inst] = block;
            for arg in func.args(inst) {
                let Uses { count, users } = uses[arg.index()];
                uses[arg.index()] = Uses { count: count + 1, users: [Some(inst), users[0]] };
            }
        }
        func.terminator_uses(block).for_each(|value| uses[value.index()].count += 1);
    }
    let (mut reducer, mut changed) = (Reducer { func, loops: &loops, uses, homes }, false);
    for (id, data) in &loops.loops {
        let (latches, entries): (SmallVec<[_; 2]>, SmallVec<[_; 2]>) =
            graph.sources(data.header).partition(|&from| loops.contains(id, from));
        if let (&[latch], &[entry], 2) =
            (&latches[..], &entries[..], graph.edges_to(reducer.func, data.header).count())
        {
            for index in 0..reducer.func[data.header].params.len() {
                changed |= reducer.reduce(id, [entry, latch], index).is_some();
            }
        }
    }
    if changed {
        func.resolve_aliases();
    }
    Change::Code.only_if(changed)
}

impl Reducer<'_> {
    fn is_inside(&self, id: Loop, value: Value) -> bool {
        match self.func.def(value) {
            ValueDef::Param(block) => self.loops.contains(id, block),
            ValueDef::Result(inst) => self.loops.contains(id, self.homes[inst]),
            ValueDef::Const(_) => false,
            // One that has just been replaced.
            _ => true,
        }
    }

    /// The other operand of `inst`, if that is the same on every trip and `inst` is linear in `value`.
    fn coefficient(&self, id: Loop, inst: Inst, value: Value) -> Option<Value> {
        let other = match (self.func[inst].op, self.func.args(inst)) {
            (Op::IAdd | Op::IMul | Op::Shl, &[first, other]) if first == value => other,
            (Op::IAdd | Op::IMul, &[other, _]) => other,
            _ => return None,
        };
        (self.loops.contains(id, self.homes[inst]) && !self.is_inside(id, other)).then_some(other)
    }

    fn reduce(&mut self, id: Loop, [entry, latch]: [Block; 2], index: usize) -> Option<()> {
        let header = self.loops[id].header;
        let edge = |func: &Function, from: Block| {
            func[from].terminator.edges().iter().copied().find(|it| it.block == header)
        };
        let (first, back) = (edge(self.func, entry)?, edge(self.func, latch)?);
        let (count, next) = (self.func[header].params[index], self.func[back.args][index]);
        let adder = self
            .func
            .producer(next)
            .filter(|&it| self.func[it].op == Op::IAdd && self.func.args(it).contains(&count))?;
        let step = self.coefficient(id, adder, count).filter(|_| self.func.ty(count) == Type::B32)?;
        let [own, nexts] =
            [count, next].map(|value| self.uses.get(value.index()).copied().unwrap_or_default());
        // Computed any earlier than it must be, the next count would need a register of its own.
        if nexts.count == 1 && self.func[latch].insts.last() != Some(&adder) {
            self.func[self.homes[adder]].insts.retain(|&inst| inst != adder);
            self.func[latch].insts.push(adder);
        }
        let (start, mut user) = match (own.count, nexts.count) {
            (2, 1) => (count, own.users.into_iter().flatten().find(|&it| it != adder)),
            (1, 2) => (next, nexts.users[0]),
            _ => return None,
        };
        if let Some(test) = user.filter(|&it| start == count && self.homes[it] == latch)
            && let Op::ICmp(IntCond::Eq | IntCond::Ne) = self.func[test].op
            && self.func.as_constant(step).is_some()
            // The algebra would move the step into a constant bound again.
            && self.func.args(test).iter().all(|&it| self.func.as_constant(it).is_none())
            && let Some(position) = self.func.args(test).iter().position(|&it| it == count)
        {
            // A step behind, the next count is what the test needs, and the old one can end at the addition.
            let mut b = Builder { loc: self.func[adder].loc, ..Builder::new(self.func, entry) };
            let initial = b.func[first.args][index];
            b.func[first.args][index] = b.op(Op::ISub, &[initial, step]);
            self.uses.get_mut(initial.index()).into_iter().for_each(|uses| uses.count = u32::MAX);
            let args = self.func[test].args;
            self.func[args][position] = next;
            let insts = &mut self.func[latch].insts;
            let place = insts.iter().position(|&it| it == test).expect("the test is in the latch");
            // The addition is last.
            insts[place..].rotate_right(1);
            return Some(());
        }
        let (mut chain, mut value) = (Vec::new(), start);
        while let Some((inst, other)) = user.and_then(|inst| Some((inst, self.coefficient(id, inst, value)?)))
        {
            chain.push((inst, other));
            value = self.func.result(inst);
            user = Some(self.uses[value.index()]).filter(|it| it.count == 1).and_then(|it| it.users[0]);
        }
        // A constant term is likely to become the offset of an access.
        chain.pop_if(|&mut (inst, other)| {
            self.func[inst].op == Op::IAdd && self.func.as_constant(other).is_some()
        });
        let result = self.func.result(chain.last()?.0);

        // These get users that are not recorded, so nothing may take them for a count.
        for value in chain.iter().map(|link| link.1).chain([step, self.func[first.args][index]]) {
            self.uses.get_mut(value.index()).into_iter().for_each(|uses| uses.count = u32::MAX);
        }

        let mut b = Builder { loc: self.func[adder].loc, ..Builder::new(self.func, entry) };
        let (mut initial, mut step) = (b.func[first.args][index], step);
        if start == next {
            initial = b.op(Op::IAdd, &[initial, step]);
        }
        for &(inst, other) in &chain {
            let op = b.func[inst].op;
            initial = b.op(op, &[initial, other]);
            step = if op == Op::IAdd { step } else { b.op(op, &[step, other]) };
        }
        // Last in the trip, where the old count is no longer needed.
        b.block = latch;
        let next = b.op(Op::IAdd, &[count, step]);
        (b.func[first.args][index], b.func[back.args][index]) = (initial, next);
        b.func.replace(result, count);
        let last = chain[chain.len() - 1].0;
        b.func[self.homes[last]].insts.retain(|&inst| inst != last);
        Some(())
    }
}
