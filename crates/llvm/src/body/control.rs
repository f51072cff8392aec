//! Blocks, branches and phis, and the checks that need the whole function.

use cranelift_entity::{PrimaryMap, entity_impl};
use wavesmith_ir::analysis::{Cfg, Dominators};
use wavesmith_ir::{Block, Function, Value, limits};

use super::Translator;
use crate::error::{Error, Result, within};
use crate::lower::{Operand, Parts};
use crate::syntax::instruction::{LocalId, Mention, Term, TermKind};
use crate::types::Ty;

/// One of LLVM's blocks. Lowering may split it into several of the IR's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LabelId(u32);
entity_impl!(LabelId);

pub struct Label {
    pub start: Block,
    /// The block in which its terminator begins.
    pub end: Block,
    pub phis: u32,
    /// The offset of its first phi.
    pub at: u32,
}

#[derive(Clone, Copy)]
pub enum Site {
    Within(Block),
    /// In this block, and earlier in the input than the definition.
    BeforeDefinition(Block),
    /// By a phi, on the way out of this block.
    Leaving(LabelId),
}

/// A use that its definition may not dominate.
pub struct Use {
    pub local: LocalId,
    pub site: Site,
    pub at: u32,
}

/// One `[value, label]` of a phi.
struct Incoming {
    /// Target and source.
    edge: (LabelId, LabelId),
    /// The position of the phi in its block.
    phi: u32,
    parts: Parts,
    at: u32,
    has_edge: bool,
}

/// An edge of the IR that stands for one of LLVM's.
struct Edge {
    /// Target and source.
    labels: (LabelId, LabelId),
    block: Block,
    /// Among the edges of the block's terminator.
    index: usize,
}

#[derive(Default)]
pub struct Flow {
    pub labels: PrimaryMap<LabelId, Label>,
    pub uses: Vec<Use>,
    /// Nothing but phis has been read in the current block.
    pub accepts_phis: bool,
    /// The `alloca`s of a constant size outside the entry block.
    pub late_allocas: Vec<(Block, wavesmith_ir::Inst)>,
    current: LabelId,
    incoming: Vec<Incoming>,
    edges: Vec<Edge>,
}

/// Where an edge leads: to one of LLVM's blocks, or to one that lowering made.
#[derive(Clone, Copy)]
pub enum Target {
    Label(LabelId),
    Block(Block),
}

impl Translator<'_, '_> {
    pub(super) fn start_block(&mut self, mention: Mention, is_entry: bool) -> Result<()> {
        let label = self.define_label(mention, is_entry)?;
        self.flow.current = label;
        self.flow.accepts_phis = !is_entry;
        self.b.block = self.flow.labels[label].start;
        Ok(())
    }

    pub(super) fn phi(&mut self, ty: Ty, terms: &[Term], labels: &[Mention]) -> Result<Operand> {
        if !self.flow.accepts_phis {
            return Err(self.invalid("it must stand at the start of a block other than the entry"));
        }
        let (label, block) = (self.flow.current, self.b.block);
        let phi = self.flow.labels[label].phis;
        self.flow.labels[label].phis += 1;
        if phi == 0 {
            self.flow.labels[label].at = self.at;
        }
        let parts = self.part_types(ty)?.iter().map(|&part| self.b.func.add_param(block, part)).collect();
        for (term, &source) in terms.iter().zip(labels) {
            let at = term.at;
            let (local, parts) = if let TermKind::Local(local) = term.kind {
                (Some(local), self.local(local, ty, at)?)
            } else {
                // What computes a constant must dominate the edge.
                self.b.block = Function::ENTRY;
                let constant = self.operand_of_type(term, ty)?;
                self.b.block = block;
                (None, constant.parts)
            };
            let source = self.label(source, None)?;
            self.flow.uses.extend(local.map(|local| Use { local, site: Site::Leaving(source), at }));
            self.locals.note_copy(&parts);
            self.flow.incoming.push(Incoming { edge: (label, source), phi, parts, at, has_edge: false });
            self.check_size()?;
        }
        Ok(Operand { ty, parts })
    }

    pub(super) fn branch_target(&mut self, mention: Mention) -> Result<LabelId> {
        let label = self.label(mention, None)?;
        if self.flow.labels[label].start == Function::ENTRY {
            return Err(self.invalid("nothing may branch to the entry block"));
        }
        self.flow.labels[self.flow.current].end = self.b.block;
        Ok(label)
    }

    pub(super) fn branch(&mut self, condition: Option<&Term>, labels: &[Mention]) -> Result<()> {
        let Some(condition) = condition else {
            let target = self.branch_target(labels[0])?;
            self.jump_to(Target::Label(target));
            return Ok(());
        };
        let condition = self.operand_of_type(condition, Ty::BOOL)?.parts[0];
        let (if_true, if_false) = (self.branch_target(labels[0])?, self.branch_target(labels[1])?);
        self.branch_to(condition, Target::Label(if_true), Target::Label(if_false));
        Ok(())
    }

    pub(super) fn jump_to(&mut self, target: Target) {
        let block = self.edge_to(target, 0);
        self.b.jump(block, &[]);
    }

    pub(super) fn branch_to(&mut self, condition: Value, if_true: Target, if_false: Target) {
        let (if_true, if_false) = (self.edge_to(if_true, 0), self.edge_to(if_false, 1));
        self.b.branch(condition, (if_true, &[]), (if_false, &[]));
    }

    fn edge_to(&mut self, target: Target, index: usize) -> Block {
        match target {
            Target::Block(block) => block,
            Target::Label(label) => {
                self.flow.edges.push(Edge { labels: (label, self.flow.current), block: self.b.block, index });
                self.flow.labels[label].start
            }
        }
    }

    pub(super) fn finish_control_flow(&mut self) -> Result<()> {
        self.check_all_defined()?;
        self.pass_phi_arguments()?;
        if !self.flow.uses.is_empty() || !self.flow.late_allocas.is_empty() {
            let cfg = Cfg::of(self.b.func);
            self.check_dominance(&cfg)?;
            self.settle_allocas(&cfg);
        }
        if self.locals.has_placeholders {
            self.b.func.resolve_aliases();
        }
        Ok(())
    }

    fn pass_phi_arguments(&mut self) -> Result<()> {
        let Flow { labels, incoming, edges, .. } = &mut self.flow;
        incoming.sort_unstable_by_key(|input| (input.edge, input.phi));
        let mut args = Vec::new();
        let mut total = 0;
        for edge in edges.iter().filter(|edge| labels[edge.labels.0].phis > 0) {
            let target = &labels[edge.labels.0];
            let start = incoming.partition_point(|input| input.edge < edge.labels);
            let mut phis_seen = 0;
            args.clear();
            for input in incoming[start..].iter_mut().take_while(|input| input.edge == edge.labels) {
                input.has_edge = true;
                // A block that is reached along several edges of one terminator lists its source as often.
                if input.phi == phis_seen {
                    args.extend_from_slice(&input.parts);
                    phis_seen += 1;
                }
            }
            if phis_seen != target.phis {
                return Err(Error::invalid(
                    target.at,
                    "a `phi` of this block lacks a value for a predecessor",
                ));
            }
            total += args.len();
            within(total, limits::MAX_INSTRUCTIONS, target.at, "the number of values that phis receive")?;
            let list = self.b.func.new_list(&args);
            self.b.func[edge.block].terminator.edges_mut()[edge.index].args = list;
        }
        match incoming.iter().find(|input| !input.has_edge) {
            Some(input) => Err(Error::invalid(input.at, "`phi`: this value comes from no predecessor")),
            None => Ok(()),
        }
    }

    fn check_dominance(&self, cfg: &Cfg) -> Result<()> {
        let dominators = Dominators::of(cfg);
        for &Use { local, site, at } in &self.flow.uses {
            let defined_in = self.locals.all[local].defined_in.expand().unwrap_or(Function::ENTRY);
            let (block, is_early) = match site {
                Site::Within(block) => (block, false),
                Site::BeforeDefinition(block) => (block, block == defined_in),
                Site::Leaving(label) => (self.flow.labels[label].end, false),
            };
            if cfg.is_reachable(block) && (is_early || !dominators.dominates(defined_in, block)) {
                let name = self.reader.name(local);
                return Err(Error::invalid(
                    at,
                    format!("the definition of `%{name}` does not dominate this use"),
                ));
            }
        }
        Ok(())
    }
}
