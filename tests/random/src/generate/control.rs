//! Control flow. Block parameters are made where variables differ between the edges that meet.

use wavesmith_ir::op::{Bank, IntCond};
use wavesmith_ir::{Block, Convention, Op, Type, Value};

use super::{Class, Context, Known, PINNED, Scope, Writer};
use crate::Features;

/// An edge whose target is not written yet.
pub(super) struct Exit {
    from: Block,
    index: usize,
    scope: Scope,
}

/// A place further on that statements may jump to.
#[derive(Default)]
pub(super) struct Label {
    kind: LabelKind,
    exits: Vec<Exit>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum LabelKind {
    /// Where the entry point stores its variables.
    #[default]
    End,
    Switch,
    Break,
    Continue,
}

impl Label {
    fn new(kind: LabelKind) -> Label {
        Label { kind, exits: Vec::new() }
    }
}

impl Writer<'_> {
    fn exit(&self, index: usize) -> Exit {
        Exit { from: self.code.block, index, scope: self.scope.clone() }
    }

    fn jump(&mut self) -> Exit {
        self.code.jump(self.code.block, &[]);
        self.exit(0)
    }

    /// The edge on which `condition` holds, and the other, in either order in the code.
    pub(super) fn branch(&mut self, condition: Value) -> [Exit; 2] {
        let swapped = self.chance(20);
        self.branch_in_order(condition, swapped)
    }

    fn branch_in_order(&mut self, condition: Value, swapped: bool) -> [Exit; 2] {
        let condition = if swapped { self.code.not(condition) } else { condition };
        self.code.branch(condition, (self.code.block, &[]), (self.code.block, &[]));
        [swapped, !swapped].map(|index| self.exit(index.into()))
    }

    /// Leads `exit` to `to`, whose parameters are the `carried` variables and then `extra`.
    fn connect(&mut self, exit: &Exit, to: Block, carried: &[usize], extra: &[Value]) {
        let variables = carried.iter().map(|&index| exit.scope.variables[index].value);
        let args: Vec<Value> = variables.chain(extra.iter().copied()).collect();
        let edge = self.code.func.edge(to, &args);
        self.code.func[exit.from].terminator.edges_mut()[exit.index] = edge;
    }

    /// Goes on in `block`, with a parameter for each of the `carried` variables.
    fn start_block(&mut self, block: Block, carried: &[usize]) {
        self.code.block = block;
        for &index in carried {
            let variable = &mut self.scope.variables[index];
            variable.value = self.code.func.add_param(block, variable.class.ty());
        }
    }

    /// Goes on in a new block where `exits` meet. There is at least one.
    pub(super) fn meet(&mut self, exits: &[Exit]) -> Block {
        let (block, first) = (self.code.func.new_block(), &exits[0].scope);
        let differs = |index: usize, list: fn(&Scope) -> &[Known]| {
            exits.iter().any(|exit| {
                list(&exit.scope).get(index).map(|known| known.value) != Some(list(first)[index].value)
            })
        };
        let carried: Vec<usize> =
            (0..first.variables.len()).filter(|&index| differs(index, |scope| &scope.variables)).collect();
        let common =
            (0..first.results.len()).take_while(|&index| !differs(index, |scope| &scope.results)).count();
        exits.iter().for_each(|exit| self.connect(exit, block, &carried, &[]));
        self.scope = Scope { variables: first.variables.clone(), results: first.results[..common].to_vec() };
        self.start_block(block, &carried);
        block
    }

    /// Ends the innermost label here. Gives its block, unless nothing jumps to it.
    pub(super) fn close_label(&mut self) -> Option<Block> {
        let mut exits = self.labels.pop().map(|label| label.exits).filter(|exits| !exits.is_empty())?;
        exits.push(self.jump());
        Some(self.meet(&exits))
    }

    /// The block that a new construct starts in. A block heads one construct at most.
    fn head(&mut self) -> Block {
        if self.code.func[self.code.block].merge.is_some() {
            let exit = self.jump();
            self.meet(&[exit]);
        }
        self.code.block
    }

    fn set_merge(&mut self, head: Block, merge: Block) {
        if self.shared.has_merges {
            self.code.func[head].merge = Some(merge);
        }
    }

    /// Narrows the context for a construct, and gives the one to restore after it.
    fn nest(&mut self, uniform: bool, lockstep: bool) -> Context {
        let outer = self.context.clone();
        let keeps_uniform_variables = uniform || self.chance(30);
        let most = self.pick(&[3, 6, 12, 400]);
        let Context { writable, .. } = &mut self.context;
        writable.retain(|&index| keeps_uniform_variables || !self.scope.variables[index].uniform);
        self.shared.rng.shuffle(writable);
        writable.truncate(most);
        self.context.lockstep = lockstep;
        self.context.depth += 1;
        outer
    }

    /// Whether the next construct is one that all work-items take alike.
    fn chooses_lockstep(&mut self) -> bool {
        self.context.lockstep && self.has(Features::BARRIERS) && self.chance(15)
    }

    /// Without merge blocks, folding a branch can move a block out of its loop, and so change which lanes run
    /// it together. Programs that could tell get only conditions that cannot be folded.
    fn condition(&mut self, uniform: bool) -> Value {
        let crosses_lanes = self.shared.is_pixel
            || self.shared.features.intersects(Features::SUBGROUP | Features::CROSS_LANE);
        let must_hide = crosses_lanes && !self.shared.has_merges;
        self.uniformly(uniform, |writer| {
            let percent = writer.pick(&[3, 20, 50, 50, 80]);
            if writer.chance(20) {
                return writer.opaque_condition(percent);
            }
            let computed = writer.expression(Class::BOOL, 2);
            if !must_hide && writer.chance(70) {
                return computed;
            }
            let noise = writer.opaque_condition(percent);
            writer.code.op(Op::Xor, &[computed, noise])
        })
    }

    /// Runs statements after `exit`, or for size 0 leaves it as it is.
    fn arm(&mut self, exit: Exit, size: u32) -> Exit {
        if size == 0 {
            return exit;
        }
        self.meet(&[exit]);
        self.statements(size);
        self.jump()
    }

    pub(super) fn conditional(&mut self, room: u32) {
        let lockstep = self.chooses_lockstep();
        let uniform = lockstep || self.chance(30);
        let condition = match lockstep {
            true => self.uniformly(true, |writer| writer.opaque_condition(70)),
            false => self.condition(uniform),
        };
        let (head, outer) = (self.head(), self.nest(uniform, lockstep));
        let sizes = [1 + self.below(room * 2 / 3), if self.chance(50) { self.below(room / 3) } else { 0 }];
        let [holds, fails] = self.branch(condition);
        let ends = [self.arm(holds, sizes[0]), self.arm(fails, sizes[1])];
        let merge = self.meet(&ends);
        self.set_merge(head, merge);
        self.context = outer;
    }

    /// Runs `write` in the lanes where `condition` holds.
    pub(super) fn when(&mut self, condition: Value, write: impl FnOnce(&mut Self)) {
        let (head, outer) = (self.head(), self.nest(false, false));
        let [holds, fails] = self.branch(condition);
        self.meet(&[holds]);
        write(self);
        let end = self.jump();
        let merge = self.meet(&[end, fails]);
        self.set_merge(head, merge);
        self.context = outer;
    }

    /// A chain of comparisons of one value, whose cases may fall through or break.
    pub(super) fn switch(&mut self, room: u32) {
        let (uniform, cases) = (self.chance(30), 2 + self.below(4));
        let selector = self.uniformly(uniform, |writer| {
            let noise = if uniform { writer.anchors.uniform_noise } else { writer.anchors.lane_noise };
            let (word, amount) = (writer.word(1), writer.below(29));
            let noise = writer.code.op_imm(Op::LShr, noise, amount.into());
            let mixed = writer.code.op(Op::IAdd, &[word, noise]);
            writer.code.op_imm(Op::And, mixed, 7)
        });
        let (head, outer) = (self.head(), self.nest(uniform, false));
        self.labels.push(Label::new(LabelKind::Switch));
        let mut entries = self.test_cases(selector, cases);
        // Without a default, the last test leaves the switch.
        let mut ends = entries.pop_if(|_| self.chance(25)).unwrap_or_default();
        let mut falls = None;
        for entry in entries {
            self.context.unconverged = outer.unconverged || self.shared.is_spirv && falls.is_some();
            self.meet(&falls.take().into_iter().chain(entry).collect::<Vec<_>>());
            let size = self.below(room / cases + 1);
            self.statements(size);
            let end = self.jump();
            if self.chance(25) { falls = Some(end) } else { ends.push(end) }
        }
        ends.extend(falls.into_iter().chain(self.labels.pop().unwrap_or_default().exits));
        let merge = self.meet(&ends);
        self.set_merge(head, merge);
        self.context = outer;
    }

    /// Compares with each number below `count`. Gives the edges into each case, and last into the default.
    fn test_cases(&mut self, mut selector: Value, count: u32) -> Vec<Vec<Exit>> {
        let location = if self.shared.is_spirv { PINNED } else { self.code.loc };
        if self.shared.is_spirv {
            selector = self.at(PINNED, |writer| writer.code.op(Op::Opaque(Bank::Any), &[selector]));
        }
        let mut entries: Vec<Vec<Exit>> = Vec::new();
        for case in 0..count {
            let matches =
                self.at(location, |it| it.code.op_imm(Op::ICmp(IntCond::Eq), selector, case.into()));
            let swapped = !self.shared.is_spirv && self.chance(20);
            let [holds, fails] = self.branch_in_order(matches, swapped);
            match self.chance(20).then_some(&mut entries).and_then(|entries| entries.first_mut()) {
                Some(shared) => shared.push(holds),
                None => entries.push(vec![holds]),
            }
            if case + 1 < count {
                self.meet(&[fails]);
            } else {
                entries.push(vec![fails]);
            }
        }
        entries
    }

    /// At most 4.
    pub(super) fn trip_bound(&mut self, uniform: bool, lockstep: bool) -> Value {
        if uniform && self.chance(35) {
            let trips = 1 + self.below(4);
            return self.code.u32(trips);
        }
        let noise = if uniform { self.anchors.uniform_noise } else { self.anchors.lane_noise };
        let amount = self.below(31);
        let mut bound = self.code.op_imm(Op::LShr, noise, amount.into());
        if !lockstep && self.chance(50) {
            let word = self.uniformly(uniform, |writer| writer.word(0));
            bound = self.code.op(Op::IAdd, &[bound, word]);
        }
        self.code.op_imm(Op::And, bound, 3)
    }

    pub(super) fn counted_loop(&mut self, room: u32) {
        let lockstep = self.chooses_lockstep();
        let uniform = lockstep || self.chance(25);
        let bound = self.trip_bound(uniform, lockstep);
        let outer = self.nest(uniform, lockstep);
        self.context.repeats *= 3;
        self.context.divergent_loops += u32::from(!uniform);
        self.shared.has_nested_divergent_loops |= self.context.divergent_loops > 1;
        let carried = self.context.writable.clone();
        let (header, entry, zero) = (self.code.func.new_block(), self.jump(), self.code.u32(0));
        self.connect(&entry, header, &carried, &[zero]);
        self.start_block(header, &carried);
        // Marks the header as taken until its real merge block exists.
        self.set_merge(header, header);
        let counter = self.code.func.add_param(header, Type::B32);
        let next = self.code.op_imm(Op::IAdd, counter, 1);
        for value in [counter, next] {
            self.scope.results.push(Known { value, class: Class::WORD, uniform: true });
        }
        self.context.counter = Some(counter);
        let tests_first = self.chance(40);
        let mut breaks = Vec::new();
        if tests_first {
            let goes_on = self.code.icmp(IntCond::Ult, counter, bound);
            let [stays, leaves] = self.branch(goes_on);
            breaks.push(leaves);
            self.meet(&[stays]);
        }
        let [more_breaks, mut continues] = self.loop_body(room, lockstep);
        breaks.extend(more_breaks);
        if self.shared.is_spirv || !continues.is_empty() && (!tests_first || self.shared.has_merges) {
            continues.push(self.jump());
            let latch = self.meet(&std::mem::take(&mut continues));
            self.code.func[header].continue_at = self.shared.has_merges.then_some(latch);
            if self.shared.is_spirv && self.has(Features::CALLS) && self.chance(15) {
                self.call();
            }
        }
        if tests_first {
            continues.push(self.jump());
        } else {
            let goes_on = self.code.icmp(IntCond::Ult, next, bound);
            let [stays, leaves] = self.branch(goes_on);
            continues.push(stays);
            breaks.push(leaves);
        }
        continues.iter().for_each(|exit| self.connect(exit, header, &carried, &[next]));
        let merge = self.meet(&breaks);
        self.set_merge(header, merge);
        self.context = outer;
    }

    /// Gives the edges that break and those that continue. A loop in lockstep has neither.
    fn loop_body(&mut self, room: u32, lockstep: bool) -> [Vec<Exit>; 2] {
        let size = 1 + self.below(room);
        if lockstep {
            self.statements(size);
            return Default::default();
        }
        self.labels.extend([LabelKind::Break, LabelKind::Continue].map(Label::new));
        self.statements(size);
        let [continues, breaks] = [(); 2].map(|()| self.labels.pop().unwrap_or_default().exits);
        [breaks, continues]
    }

    /// Some lanes break, continue or return, perhaps after a little more work.
    pub(super) fn escape(&mut self) {
        // Leaving the whole function is rare, or little would run.
        let labels = self.labels.len() as u32;
        if labels <= 1 && self.chance(70) {
            return;
        }
        let reach = self.pick(&[2, 2, 4, 99]);
        let mut label = labels.checked_sub(1 + self.below(reach.min(labels + 1)));
        if self.shared.is_spirv && label.is_some() {
            label = self.structured_label();
        }
        let returns = self.returns.clone();
        let leaves_kernel =
            self.code.func.signature.convention == Convention::Kernel && label.is_none_or(|label| label == 0);
        if label.is_none() && returns.is_none() || leaves_kernel && self.shared.counts_in_lds {
            return;
        }
        let uniform = self.chance(25);
        let mut condition = self.condition(uniform);
        // Most conditions are the same on every trip.
        if let Some(counter) = self.context.counter.filter(|_| !uniform && self.chance(40)) {
            let trip = self.trip_bound(false, false);
            condition = self.code.icmp(IntCond::Eq, counter, trip);
        } else if label.is_none_or(|label| label == 0) {
            let rarely = self.uniformly(uniform, |writer| writer.opaque_condition(25));
            condition = self.code.op(Op::And, &[condition, rarely]);
        }
        let (head, outer) = (self.head(), self.nest(uniform, false));
        let [leaves, stays] = self.branch(condition);
        let size = if self.chance(50) { self.below(12) } else { 0 };
        let mut leaves = self.arm(leaves, size);
        // Only an operation across lanes shows whether those that leave on different trips are kept apart.
        if size > 0 && self.has(Features::SUBGROUP) && !self.context.unconverged {
            self.meet(&[leaves]);
            self.wave_statement();
            leaves = self.jump();
        }
        // SPIR-V lets a branch break or continue without a merge block.
        let has_merge = !self.shared.is_spirv || size > 0 || label.is_none() || self.chance(50);
        match label {
            Some(label) => self.labels[label as usize].exits.push(leaves),
            None => {
                self.meet(&[leaves]);
                let last = self.word(0);
                self.observe(last);
                if self.pixel.is_some() {
                    self.export(last);
                }
                self.return_from_function(&returns.unwrap_or_default());
            }
        }
        let merge = self.meet(&[stays]);
        if has_merge {
            self.set_merge(head, merge);
        }
        self.context = outer;
    }

    /// A label that SPIR-V lets this point jump to: one of the innermost loop, or that of a switch inside it.
    fn structured_label(&mut self) -> Option<u32> {
        let last = |kind| self.labels.iter().rposition(|label| label.kind == kind);
        let switch = last(LabelKind::Switch).filter(|&index| index + 1 == self.labels.len());
        let choices: Vec<usize> =
            [switch, last(LabelKind::Break), last(LabelKind::Continue)].into_iter().flatten().collect();
        self.shared.rng.choice(choices).map(|index| index as u32)
    }

    /// Ends a function with a branch whose merge block no lane reaches.
    pub(super) fn return_on_both_arms(&mut self, classes: &[Class]) {
        let (condition, head, never) = (self.condition(false), self.head(), self.code.func.new_block());
        self.set_merge(head, never);
        self.context.lockstep = false;
        for exit in self.branch(condition) {
            self.meet(&[exit]);
            self.return_from_function(classes);
        }
    }

    /// Blocks that branch to one another at random. Edges that go back use up a lane's fuel.
    pub(super) fn goto_region(&mut self, room: u32) {
        let is_cyclic = self.has(Features::IRREDUCIBLE) && self.context.repeats < 10 && self.chance(65);
        let (uniform, count) = (self.chance(25), 2 + self.below(5) as usize);
        let condition = self.condition(uniform);
        let (head, outer) = (self.head(), self.nest(uniform, false));
        if is_cyclic {
            self.context.unconverged = true;
            self.context.repeats *= 4;
        }
        let (carried, start) = (self.context.writable.clone(), self.scope.clone());
        let nodes: Vec<Block> = (0..count).map(|_| self.code.func.new_block()).collect();
        let (zero, second_entry) = (self.code.u32(0), self.pick(&nodes[1..]));
        for (exit, node) in self.branch(condition).iter().zip([nodes[0], second_entry]) {
            self.connect(exit, node, &carried, &[zero]);
        }
        let mut ends = Vec::new();
        for (index, &node) in nodes.iter().enumerate() {
            self.scope = start.clone();
            self.start_block(node, &carried);
            let visits = self.code.func.add_param(node, Type::B32);
            // A block that may head a cycle must not take the merge block of a branch.
            self.set_merge(node, node);
            let size = self.below(room / count as u32 + 1);
            self.statements(size);
            self.code.func[node].merge = None;
            let other = self.shared.rng.usize(if is_cyclic { 0 } else { index + 1 }..=count);
            let is_uniform = uniform || self.chance(20);
            let (mut condition, visits) = (self.condition(is_uniform), self.code.op_imm(Op::IAdd, visits, 1));
            if other <= index {
                let has_fuel = self.code.op_imm(Op::ICmp(IntCond::Ult), visits, count as u64 + 2);
                condition = self.code.op(Op::And, &[condition, has_fuel]);
            }
            for (exit, target) in self.branch(condition).into_iter().zip([other, index + 1]) {
                match nodes.get(target) {
                    Some(&node) => self.connect(&exit, node, &carried, &[visits]),
                    None => ends.push(exit),
                }
            }
        }
        let merge = self.meet(&ends);
        self.set_merge(head, merge);
        self.context = outer;
    }

    /// A value that is undefined on one path, and used only after the other.
    pub(super) fn partly_defined(&mut self) {
        let (uniform, class) = (self.chance(30), self.shared.class());
        let condition = self.condition(uniform);
        let head = self.head();
        self.scope.variables.push(Known { value: self.code.func.undef(class.ty()), class, uniform });
        let [defines, skips] = self.branch(condition);
        self.meet(&[defines]);
        let Some(mut variable) = self.scope.variables.pop() else { return };
        variable.value = self.uniformly(uniform, |writer| writer.expression(class, 2));
        self.scope.variables.push(variable);
        let defined = self.jump();
        let merge = self.meet(&[defined, skips]);
        self.set_merge(head, merge);
        let Some(joined) = self.scope.variables.pop() else { return };
        let otherwise = self.leaf(class);
        let value = self.code.select(condition, joined.value, otherwise);
        self.consume(value, class);
    }
}
