//! Carries out the choices: moves instructions, reads VGPRs, and prepares loops over descriptors.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;
use wavesmith_ir::SourceLoc;
use wavesmith_isa::Opcode;

use super::choose::Choices;
use super::{passed, scalar_sources};
use crate::mir::{Arg, Block, Class, Function, Inst, InstFlags, Value, waterfall};

struct Rewriter<'a> {
    func: &'a mut Function,
    /// The values that were SGPRs, and those of them that may differ by lane.
    changed: EntitySet<Value>,
    divergent: EntitySet<Value>,
    /// The SGPR that each VGPR is read into.
    scalars: SecondaryMap<Value, PackedOption<Value>>,
    /// VGPRs of this block that are still to be read. Each waits for its first scalar use, or for the block's end.
    unread: Vec<Value>,
    is_unread: EntitySet<Value>,
    constants: SecondaryMap<Value, Option<u32>>,
    /// Copies that have become needless, and their sources.
    aliases: SecondaryMap<Value, PackedOption<Value>>,
    code: Vec<Inst>,
    loc: SourceLoc,
}

pub(super) fn apply(func: &mut Function, Choices { moved, changed, divergent, read }: Choices) {
    let mut rewriter = Rewriter {
        func,
        changed: EntitySet::new(),
        divergent,
        scalars: SecondaryMap::new(),
        unread: Vec::new(),
        is_unread: EntitySet::new(),
        constants: SecondaryMap::new(),
        aliases: SecondaryMap::new(),
        code: Vec::new(),
        loc: SourceLoc::default(),
    };
    for value in changed {
        rewriter.func.classes[value] = Class::Vgpr;
        rewriter.changed.insert(value);
    }
    for value in read.iter() {
        rewriter.scalars[value] = rewriter.func.new_value(Class::Sgpr).into();
    }
    let mut moved = moved.into_iter().peekable();
    for block in rewriter.func.blocks.keys() {
        rewriter.start_block(block);
        let mut scc = None;
        for (index, inst) in std::mem::take(&mut rewriter.func[block].insts).into_iter().enumerate() {
            rewriter.loc = inst.loc;
            match moved.next_if(|&(at, position, _)| (at, position) == (block, index)) {
                Some((.., recipe)) => {
                    for new in recipe.expand(rewriter.func, &inst, &mut scc) {
                        rewriter.push_legalized(new.at(inst.loc));
                    }
                }
                None => rewriter.keep(inst),
            }
        }
        rewriter.end_block(block);
    }
    let Rewriter { aliases, .. } = rewriter;
    if !aliases.is_empty() {
        let source = |&value: &Value| aliases[value].expand();
        func.rename_uses(|value| std::iter::successors(Some(value), source).last().unwrap_or(value));
    }
}

impl Rewriter<'_> {
    fn start_block(&mut self, block: Block) {
        let inputs = if block == Function::ENTRY { &self.func.inputs[..] } else { &[] };
        let arrivals = inputs.iter().map(|input| input.0).chain(self.func[block].lane.params.iter().copied());
        self.unread.extend(arrivals.filter(|&value| self.scalars[value].is_some()));
        self.is_unread.extend(self.unread.iter().copied());
    }

    fn end_block(&mut self, block: Block) {
        let args: SmallVec<[(Arg, Class); 8]> = passed(self.func, block).collect();
        for (index, (arg, class)) in args.into_iter().enumerate() {
            self.func[block].lane.args[index] = match (arg.value(), class) {
                (Some(value), Class::Sgpr) => self.scalar(value).into(),
                (Some(value), Class::Vgpr) if self.func.classes[value] == Class::Sgpr => {
                    let source = self.constants[value].map_or(arg, Arg::Const);
                    self.func.push_copy(Class::Vgpr, source, &mut self.code).into()
                }
                _ => arg,
            };
        }
        for value in std::mem::take(&mut self.unread) {
            self.scalar(value);
        }
        self.func[block].insts = std::mem::take(&mut self.code);
    }

    /// `value` in an SGPR, if it is one or is to be read into one.
    fn scalar(&mut self, value: Value) -> Value {
        let Some(scalar) = self.scalars[value].expand() else { return value };
        if self.is_unread.remove(value) {
            let read = self.func.new_inst(Opcode::VReadfirstlaneB32, &[&[scalar.into()]], &[&[value.into()]]);
            self.code.push(read.at(self.loc));
        }
        scalar
    }

    fn keep(&mut self, mut inst: Inst) {
        let may_loop = inst.opcode().is_some_and(|opcode| opcode.format().is_vmem());
        let is_flagged = inst.flags.contains(InstFlags::DIVERGENT_OPERAND);
        let mut looped = SmallVec::<[usize; 3]>::new();
        for index in scalar_sources(self.func, &inst) {
            let varies = |arg: &Arg| match *arg {
                Arg::Value(value) if self.changed.contains(value) => self.divergent.contains(value),
                _ => is_flagged && self.func.is_vgpr(*arg),
            };
            if may_loop && self.func.source(&inst, index).iter().any(varies) {
                looped.push(index);
                continue;
            }
            for position in 0..self.func.source(&inst, index).len() {
                if let Arg::Value(value) = self.func.source(&inst, index)[position] {
                    self.func.source_mut(&inst, index)[position] = self.scalar(value).into();
                }
            }
        }
        inst.flags.remove(InstFlags::DIVERGENT_OPERAND);
        if !looped.is_empty() {
            inst = self.loop_over(&inst, &looped);
        }
        if let (Some(Opcode::SMovB32), &[Arg::Value(def)], &[Arg::Const(bits)]) =
            (inst.opcode(), self.func.defs(&inst), self.func.sources(&inst))
        {
            self.constants[def] = Some(bits);
        }
        if self.func.used_values(&inst).any(|value| self.changed.contains(value)) {
            self.push_legalized(inst);
        } else {
            self.push(inst);
        }
    }

    /// Puts all of the `looped` sources in VGPRs, and gives the instruction the SGPRs that its loop needs.
    fn loop_over(&mut self, inst: &Inst, looped: &[usize]) -> Inst {
        let mut sources: SmallVec<[SmallVec<[Arg; 8]>; 4]> =
            (0..inst.source_count()).map(|index| self.func.source(inst, index).into()).collect();
        let rows = inst.opcode().map_or(&[][..], |opcode| opcode.info().sources);
        let shapes: SmallVec<[_; 3]> =
            looped.iter().map(|&index| (&rows[index], sources[index].len())).collect();
        for &index in looped {
            for arg in &mut sources[index] {
                if !self.func.is_vgpr(*arg) {
                    // An undefined dword would never be found equal to itself.
                    let source = if *arg == Arg::Undef { Arg::Const(0) } else { *arg };
                    *arg = self.func.push_copy(Class::Vgpr, source, &mut self.code).into();
                }
            }
        }
        let count = waterfall::temporaries(self.func.target, &shapes);
        let temporaries: SmallVec<[Arg; 24]> =
            (0..count).map(|_| self.func.new_value(Class::Sgpr).into()).collect();
        let result: SmallVec<[Arg; 8]> = self.func.def(inst, 0).into();
        let sources: SmallVec<[&[Arg]; 4]> = sources.iter().map(|source| &source[..]).collect();
        self.func
            .with_operands(inst, &[&result, &temporaries], &sources)
            .with_flags(InstFlags::WATERFALL | InstFlags::EARLY_CLOBBER)
    }

    /// Pushes an instruction in which an SGPR source has become a VGPR, or which is new.
    fn push_legalized(&mut self, inst: Inst) {
        self.func.legalize_sources(&inst, |func, class, arg, _| func.push_copy(class, arg, &mut self.code));
        let is_copy = matches!(inst.opcode(), Some(Opcode::VMovB32 | Opcode::SMovB32 | Opcode::SMovB64))
            && inst.modifiers == Default::default()
            && inst.flags.is_empty();
        if let (true, &[Arg::Value(def)], &[Arg::Value(source)]) =
            (is_copy, self.func.defs(&inst), self.func.sources(&inst))
            && self.func.classes[def] == self.func.classes[source]
        {
            self.aliases[def] = self.aliases[source].expand().unwrap_or(source).into();
            self.note_defs(&inst);
        } else {
            self.push(inst);
        }
    }

    fn push(&mut self, inst: Inst) {
        self.note_defs(&inst);
        self.code.push(inst);
    }

    fn note_defs(&mut self, inst: &Inst) {
        for value in self.func.defined_values(inst).filter(|&value| self.scalars[value].is_some()) {
            self.unread.push(value);
            self.is_unread.insert(value);
        }
    }
}
