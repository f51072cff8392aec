//! Blocks and their constructs, and the values that edges carry.
//!
//! A switch stands in the IR as a chain of comparisons of an `opaque` value with constants.

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::{Context, Result, bail, ensure};
use wavesmith_ir::analysis::{Cfg, Dominators, Loops};
use wavesmith_ir::op::IntCond;
use wavesmith_ir::{Block, Edge, Function, Op, Terminator, Value};

use super::{Id, Ty, Writer};

/// One test of a switch.
struct Test {
    selector: Value,
    literal: u64,
    edges: [Edge; 2],
}

fn test(func: &Function, block: Block) -> Option<Test> {
    let Terminator::Branch(condition, edges) = func[block].terminator else { return None };
    let comparison = func.producer(condition).filter(|&inst| func[inst].op == Op::ICmp(IntCond::Eq))?;
    let &[selector, literal] = func.args(comparison) else { return None };
    let is_marked = matches!(func[func.producer(selector)?].op, Op::Opaque(_));
    is_marked.then_some(Test { selector, literal: func.as_constant(literal)?, edges })
}

/// What the switch tests that `block` is part of.
pub fn switch_selector(func: &Function, block: Block) -> Option<Value> {
    test(func, block).map(|test| test.selector)
}

/// Carries some of a block's parameters: a phi, or a variable that each edge writes.
struct Carrier {
    ty: Ty,
    id: Id,
    is_variable: bool,
    /// The operands of a phi.
    incoming: String,
}

#[derive(Default)]
struct Graph {
    labels: HashMap<Block, Id>,
    carriers: HashMap<Block, Vec<Carrier>>,
    /// Where a break or a continue leads. A branch to one of these needs no merge block.
    escapes: Vec<Block>,
}

impl Writer<'_, '_> {
    fn label_of(&mut self, graph: &mut Graph, block: Block) -> Id {
        *graph.labels.entry(block).or_insert_with(|| self.shared.declarations.fresh())
    }

    pub(super) fn start_block(&mut self, label: Id) {
        self.label = label;
        self.effect(format_args!("{label} = OpLabel"));
    }

    pub(super) fn blocks(&mut self) -> Result<String> {
        let (func, cfg, mut graph) = (self.func, Cfg::of(self.func), Graph::default());
        let loops = Loops::of(func, &cfg, &Dominators::of(&cfg));
        let is_later_test = |block: Block| func[block].merge.is_none() && test(func, block).is_some();
        let mut written = Vec::new();
        for &block in cfg.order().iter().filter(|&&block| !is_later_test(block)) {
            ensure!(func[block].continue_at.is_none_or(|it| cfg.is_reachable(it)), "a loop never repeats");
            self.block(&mut graph, block, loops.innermost(block).is_some())?;
            written.push((block, std::mem::take(&mut self.code)));
        }

        let mut text = String::new();
        for (block, code) in written {
            writeln!(text, "{} = OpLabel", graph.labels[&block])?;
            text += &std::mem::take(&mut self.variables);
            for phi in graph.carriers.get(&block).into_iter().flatten().filter(|it| !it.is_variable) {
                writeln!(text, "{} = OpPhi {}{}", phi.id, self.ty(phi.ty.clone()), phi.incoming)?;
            }
            text += &code;
        }
        for merge in cfg.order().iter().filter_map(|&block| func[block].merge) {
            if !cfg.is_reachable(merge) {
                writeln!(text, "{} = OpLabel\nOpUnreachable", graph.labels[&merge])?;
            }
        }
        Ok(text)
    }

    fn block(&mut self, graph: &mut Graph, block: Block, is_in_loop: bool) -> Result<()> {
        let (func, data) = (self.func, &self.func[block]);
        self.label = self.label_of(graph, block);
        let mut params = &data.params[..];
        for Carrier { ty, id, is_variable, .. } in graph.carriers.get(&block).into_iter().flatten() {
            let carried = if *is_variable { self.emit(ty.clone(), "Load", id) } else { *id };
            let own = params.split_off(..ty.scalars() as usize).context("a block lacks parameters")?;
            self.take_apart(carried, ty, own);
        }

        let mut merge = self.merge_instruction(graph, block);
        // A discard ends its block, and a loop's header is one block.
        let discards = data.insts.iter().any(|&inst| matches!(func[inst].op, Op::Kill | Op::Demote));
        if data.continue_at.is_some() && (discards || self.choose("bare header", 0, 2) == 0) {
            let body = self.shared.declarations.fresh();
            self.effect(format_args!("{}OpBranch {body}", std::mem::take(&mut merge)));
            self.start_block(body);
        }
        let mut previous = None;
        for &inst in &data.insts {
            self.instruction(inst, previous.replace(inst), is_in_loop)?;
        }

        let terminator = match data.terminator {
            Terminator::Return(values) => return self.return_from_function(&func[values]),
            Terminator::Unreachable => "OpUnreachable".to_owned(),
            Terminator::Jump(edge) => {
                ensure!(data.merge.is_none() || data.continue_at.is_some(), "a selection has no branch");
                format!("OpBranch {}", self.edge(graph, edge)?)
            }
            Terminator::Branch(..) if let Some(first) = test(func, block) => self.switch(graph, first)?,
            Terminator::Branch(condition, edges) => {
                let escapes = edges.iter().any(|edge| graph.escapes.contains(&edge.block));
                ensure!(data.merge.is_some() || escapes, "a branch is not structured");
                let [holds, fails] = [self.edge(graph, edges[0])?, self.edge(graph, edges[1])?];
                format!("OpBranchConditional {} {holds} {fails}", self.integer(condition)?)
            }
        };
        self.effect(format_args!("{merge}{terminator}"));
        Ok(())
    }

    /// The line that makes `block` a header, if it is one.
    fn merge_instruction(&mut self, graph: &mut Graph, block: Block) -> String {
        let data = &self.func[block];
        let Some(merge) = data.merge else { return String::new() };
        let label = self.label_of(graph, merge);
        let Some(latch) = data.continue_at else {
            graph.escapes.extend(test(self.func, block).map(|_| merge));
            return format!("OpSelectionMerge {label} None\n");
        };
        graph.escapes.extend([merge, latch]);
        let control = ["None", "Unroll", "DontUnroll"][self.choose("unroll", 0, 3) as usize];
        format!("OpLoopMerge {label} {} {control}\n", self.label_of(graph, latch))
    }

    fn switch(&mut self, graph: &mut Graph, first: Test) -> Result<String> {
        let (selector, mut last) = (first.selector, first);
        // The literals of a case stand together, because it must come just before the one that it falls into.
        let mut cases: Vec<(Block, Id, String)> = Vec::new();
        let default = loop {
            let [holds, fails] = last.edges;
            let position = cases.iter().position(|case| case.0 == holds.block).unwrap_or(cases.len());
            if position == cases.len() {
                cases.push((holds.block, self.edge(graph, holds)?, String::new()));
            }
            let (_, label, operands) = &mut cases[position];
            write!(operands, " {} {label}", last.literal)?;
            match test(self.func, fails.block).filter(|_| self.func[fails.block].merge.is_none()) {
                Some(next) if next.selector == selector => last = next,
                Some(_) => bail!("a switch has no merge block"),
                None => break self.edge(graph, fails)?,
            }
        };
        let cases: String = cases.into_iter().map(|case| case.2).collect();
        Ok(format!("OpSwitch {} {default}{cases}", self.integer(selector)?))
    }

    /// Hands over the arguments of `edge`, and gives its label.
    fn edge(&mut self, graph: &mut Graph, edge: Edge) -> Result<Id> {
        let mut args = &self.func[edge.args];
        for carrier in graph.carriers.entry(edge.block).or_insert_with(|| self.carriers(args)) {
            let own = args.split_off(..carrier.ty.scalars() as usize).context("an edge lacks arguments")?;
            let value = self.construct(&carrier.ty, own)?;
            if !carrier.is_variable {
                write!(carrier.incoming, " {value} {}", self.label)?;
            } else if !own.iter().all(|&arg| self.is_undef(arg)) {
                self.effect(format_args!("OpStore {} {value}", carrier.id));
            }
        }
        Ok(self.label_of(graph, edge.block))
    }

    /// For the parameters of a block whose first edge passes `args`.
    fn carriers(&mut self, args: &[Value]) -> Vec<Carrier> {
        let classes: Vec<_> = args.iter().map(|&arg| self.class(arg)).collect();
        let size = [1, 1, 1, 3][self.choose("carry in structs", args.len() as u32, 4) as usize];
        let carrier = |(index, classes)| {
            let (ty, is_variable) = (Ty::tuple(classes), self.choose("carry in a variable", index, 2) == 0);
            let id = match is_variable {
                true => self.local_variable(ty.clone(), None),
                false => self.shared.declarations.fresh(),
            };
            Carrier { ty, id, is_variable, incoming: String::new() }
        };
        (0..).zip(classes.chunks(size)).map(carrier).collect()
    }
}
