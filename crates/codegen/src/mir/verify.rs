//! Checks machine IR in SSA form:
//!
//! - its pseudo-instructions, flags and graphs are those of its phase, and its limits are within the target's;
//! - each value is defined once, and dominates its uses in the graph of its class;
//! - edges match parameters, and none is critical;
//! - operands have the widths and files that the opcode's row or their pieces give;
//! - SCC is written in the block that reads it, and a tail holds only scalar code.

use cranelift_entity::SecondaryMap;
use wavesmith_ir::analysis::{Cfg, Dominators};
use wavesmith_isa::{Matrix, MatrixFamily, ModifierFlags, OperandClass, OperandInfo, Reg, ValueType};

use super::{
    Arg, Block, BlockData, Class, Function, Inst, InstFlags, Links, List, Op, Phase, Piece, Pseudo, Site,
    Test, Value, constant_bits, pieces, text, waterfall,
};
use crate::{Error, Result};

pub(super) type Check = std::result::Result<(), String>;

pub(super) fn require(holds: bool, message: impl std::fmt::Display) -> Check {
    if holds { Ok(()) } else { Err(message.to_string()) }
}

pub fn verify(func: &Function) -> Result<()> {
    let copies_fixed = func.phase >= Phase::FixSgprCopies;
    let mut verifier = Verifier { func, copies_fixed, homes: SecondaryMap::new() };
    verifier.check().map_err(|message| Error::internal(format!("invalid machine IR: {message}")))
}

struct Verifier<'a> {
    func: &'a Function,
    copies_fixed: bool,
    /// Each value's block, and the number of instructions there before it is available.
    homes: SecondaryMap<Value, Option<(Block, usize)>>,
}

struct Graph {
    links: fn(&BlockData) -> &Links,
    cfg: Cfg,
    dominators: Dominators,
}

impl Graph {
    fn new(func: &Function, links: fn(&BlockData) -> &Links) -> Graph {
        let cfg = Cfg::new(func.blocks.len(), |block| links(&func[block]).successors.iter().copied());
        Graph { links, dominators: Dominators::of(&cfg), cfg }
    }
}

impl Verifier<'_> {
    fn check(&mut self) -> Check {
        let func = self.func;
        self.check_header()?;
        func.inputs.iter().try_for_each(|&(value, _)| self.define(value, Function::ENTRY, 0))?;
        for (block, data) in &func.blocks {
            data.lane
                .params
                .iter()
                .chain(&data.wave.params)
                .try_for_each(|&param| self.define(param, block, 0))?;
            for (index, inst) in data.insts.iter().enumerate() {
                func.defined_values(inst).try_for_each(|value| self.define(value, block, index + 1))?;
            }
        }
        let lane = Graph::new(func, |data| &data.lane);
        let wave =
            Graph::new(func, if func.has_wave_graph() { |data| &data.wave } else { |data| &data.lane });
        for (block, data) in &func.blocks {
            let is_available = |value: Value, position: usize| {
                let graph = if func.classes[value] == Class::Vgpr { &lane } else { &wave };
                let dominates = self.homes[value].is_some_and(|(home, from)| match home == block {
                    true => from <= position,
                    false => graph.dominators.dominates(home, block),
                });
                require(dominates, format_args!("the definition of {value} does not dominate its use"))
            };
            let mut has_scc = false;
            for (index, inst) in data.insts.iter().enumerate() {
                (func.used_values(inst).try_for_each(|value| is_available(value, index)))
                    .and_then(|()| require(has_scc || !inst.reads_scc(), "nothing wrote SCC"))
                    .and_then(|()| self.check_inst(inst, index >= data.tail_start()))
                    .map_err(|message| format!("{block}: `{}`: {message}", text::print_inst(func, inst)))?;
                has_scc |= inst.writes_scc();
            }
            let tested = if let Test::Lanes(mask) = data.test { Some(mask) } else { None };
            let passed = data.lane.args.iter().chain(&data.wave.args).filter_map(|arg| arg.value());
            (passed.chain(tested).try_for_each(|value| is_available(value, data.insts.len())))
                .and_then(|()| require(has_scc || data.test != Test::Scc, "nothing wrote SCC"))
                .and_then(|()| {
                    [&lane, &wave].into_iter().try_for_each(|graph| self.check_edges(graph, block))
                })
                .map_err(|message| format!("end of {block}: {message}"))?;
        }
        Ok(())
    }

    fn check_header(&self) -> Check {
        let (func, target) = (self.func, self.func.target);
        let entry = func.blocks.get(Function::ENTRY).ok_or("there is no block")?;
        let fits = func.launch_sgprs.max(func.max_sgprs) <= target.allocatable_sgprs()
            && func.launch_vgprs.max(func.max_vgprs) <= target.addressable_vgprs()
            && func.max_agprs <= target.addressable_agprs()
            && func.max_vector_registers <= target.max_vector_registers_for_waves(1)
            && (1..=target.max_waves_per_simd()).contains(&func.max_waves)
            && (func.min_sgprs <= func.max_sgprs && func.min_vgprs <= func.max_vgprs)
            && func.named_registers().all(|reg| func.may_allocate(reg))
            && func.frame.bytes <= target.max_scratch_per_lane();
        require(fits, "a limit is beyond the target's")?;
        match func.has_wave_graph() {
            true => require(
                entry.lane.successors.is_empty() || !entry.wave.successors.is_empty(),
                "there is no wave graph",
            ),
            false => require(entry.wave.successors.is_empty(), "the wave graph comes with `masks`"),
        }
    }

    fn define(&mut self, value: Value, block: Block, position: usize) -> Check {
        require(
            self.homes[value].replace((block, position)).is_none(),
            format_args!("{value} is defined twice"),
        )
    }

    fn check_edges(&self, graph: &Graph, block: Block) -> Check {
        let links = (graph.links)(&self.func[block]);
        let params = |block| &(graph.links)(&self.func[block]).params;
        require(!links.successors.contains(&Function::ENTRY), "an edge leads to the entry block")?;
        match links.successors[..] {
            [] => Ok(()),
            [only] => {
                require(links.args.len() == params(only).len(), "the edge does not match its block")?;
                links.args.iter().zip(params(only)).try_for_each(|(&arg, &param)| {
                    let class = self.func.classes[param];
                    let is_unfixed = !self.copies_fixed && class == Class::Sgpr && self.func.is_vgpr(arg);
                    let fits = arg == Arg::Undef || self.func.class_of(arg) == Some(class) || is_unfixed;
                    require(fits, format_args!("the argument for {param} is of another class"))
                })
            }
            _ => {
                let is_split =
                    |&next: &Block| graph.cfg.predecessors(next).len() <= 1 && params(next).is_empty();
                require(links.args.is_empty() && links.successors.iter().all(is_split), "an edge is critical")
            }
        }
    }

    fn check_inst(&self, inst: &Inst, in_tail: bool) -> Check {
        let func = self.func;
        require(in_tail == inst.flags.contains(InstFlags::TAIL), "the tail is interrupted")?;
        let needs_wqm = inst.flags.intersects(InstFlags::NEEDS_WQM | InstFlags::NEEDS_STRICT_WQM);
        let is_in_phase = (!needs_wqm || func.phase < Phase::Wqm)
            && !matches!(inst.op, Op::Pseudo(pseudo) if !pseudo.phases().contains(&func.phase));
        require(is_in_phase, format_args!("it cannot stand after `{}`", func.phase))?;
        let has_global =
            func.operands(inst).iter().any(|arg| matches!(arg, Arg::Global(_) | Arg::Function(_)));
        require(has_global == (inst.op == Pseudo::DataAddress.into()), "a global is for `data_address`")?;
        let blocks = func.operands(inst).iter().filter(|arg| matches!(arg, Arg::Assembly(_))).count();
        let is_assembly = inst.op == Pseudo::Assembly.into();
        require(blocks == is_assembly.into(), "a block of assembly is for `assembly`")?;
        let calls = func.operands(inst).iter().filter(|arg| matches!(arg, Arg::Call(_))).count();
        let is_call = inst.op == Pseudo::Call.into();
        require(calls == is_call.into(), "a call is for `call`")?;
        if is_assembly || is_call {
            let pieces = func.pieces(inst).filter(|_| inst.source_count() == 3).ok_or("it has no block")?;
            return check_pieces(func, inst, pieces, !self.copies_fixed);
        }
        let Some(opcode) = inst.opcode() else { return Ok(()) };
        require(func.target.has(opcode), "the target lacks it")?;
        require(!in_tail || func.defs(inst).iter().all(|&def| !func.is_vgpr(def)), "a tail writes a VGPR")?;
        let info = opcode.info();
        if opcode.is_row_swap() {
            require(
                inst.flags.contains(InstFlags::TIED) && inst.source_count() == 1,
                "its pair is not tied",
            )?;
            let row = OperandInfo { class: OperandClass::Vgpr, ty: ValueType::B64, optional: false };
            return [func.def(inst, 0), func.source(inst, 0)]
                .into_iter()
                .try_for_each(|it| self.check_operand(it, &row, false));
        }
        require(inst.source_count() >= info.sources.len(), "sources are missing")?;
        require(
            !inst.walks_bvh() || super::rays::locate(func, inst).is_some(),
            "an operand has the wrong width",
        )?;
        if let Some(matrix) = opcode.matrix() {
            return self.check_matrices(inst, matrix);
        }
        let loops = inst.flags.intersects(InstFlags::DIVERGENT_OPERAND | InstFlags::WATERFALL);
        let may_hold_vgprs = !self.copies_fixed || inst.flags.contains(InstFlags::WATERFALL);
        for (index, row) in info.sources.iter().enumerate() {
            let source = func.source(inst, index);
            if loops && waterfall::is_address(row, source.len()) {
                require(
                    source.iter().all(|&arg| func.is_vgpr(arg)),
                    "a descriptor's address is not in VGPRs",
                )?;
            } else {
                self.check_operand(source, row, may_hold_vgprs)?;
            }
        }
        // A row's width leaves out the residency status.
        let status = usize::from(inst.modifiers.has(ModifierFlags::TFE));
        info.defs.iter().enumerate().try_for_each(|(index, row)| {
            let def = func.def(inst, index);
            self.check_operand(&def[..def.len().saturating_sub(status)], row, false)
        })
    }

    fn check_matrices(&self, inst: &Inst, matrix: Matrix) -> Check {
        let (func, [a, b, c]) =
            (self.func, self.func.target.matrix_dwords(matrix.chosen(inst.modifiers.controls())));
        let widths: &[u8] = match () {
            () if matrix.sparse => &[a, b, 1, c],
            () if matrix.family == MatrixFamily::ScaledMfma => &[a, b, c, 1, 1],
            () => &[a, b, c],
        };
        require(inst.source_count() == widths.len(), "sources are missing")?;
        let is_constant =
            |index| index == 2 && !matrix.sparse && constant_bits(func.source(inst, 2)).is_some();
        let in_registers = (0..widths.len()).filter(|&index| !is_constant(index));
        let in_registers = in_registers.map(|index| (func.source(inst, index), widths[index]));
        in_registers.chain([(func.def(inst, 0), c)]).try_for_each(|(operand, width)| {
            let row =
                OperandInfo { class: OperandClass::Vgpr, ty: ValueType::Dwords(width), optional: false };
            self.check_operand(operand, &row, false)
        })
    }

    fn check_operand(&self, operand: &[Arg], row: &OperandInfo, may_hold_vgprs: bool) -> Check {
        let func = self.func;
        if matches!(operand, [] | [Arg::ScratchDescriptor]) {
            return Ok(());
        }
        let width = row.ty.dwords(func.target.wave_size());
        require(
            width.is_none_or(|width| usize::from(width) == func.dwords(operand)),
            "an operand has the wrong width",
        )?;
        let is_constant = constant_bits(operand).is_some();
        require(
            is_constant || !operand.iter().any(|arg| matches!(arg, Arg::Const(_))),
            "a tuple holds a constant",
        )?;
        let has_vgpr = operand.iter().any(|&arg| func.is_vgpr(arg));
        let all_vgprs = has_vgpr && operand.iter().all(|&arg| arg == Arg::Undef || func.is_vgpr(arg));
        let fits = match row.class {
            OperandClass::Any => all_vgprs || !has_vgpr,
            OperandClass::Vgpr => all_vgprs,
            OperandClass::Sgpr => !is_constant && (may_hold_vgprs || !has_vgpr),
            OperandClass::Scalar => may_hold_vgprs || !has_vgpr,
            OperandClass::Literal => is_constant,
            OperandClass::Absent | OperandClass::Agpr => false,
        };
        require(fits, "an operand is in the wrong file")
    }
}

fn check_pieces(func: &Function, inst: &Inst, pieces: &[Piece], may_hold_vgprs: bool) -> Check {
    for &list in List::ALL {
        let dwords: usize = pieces.iter().filter(|it| it.list == list).map(|it| usize::from(it.dwords)).sum();
        require(dwords == list.dwords(inst).len(), "its pieces do not add up to its operands")?;
    }
    for (index, (piece, positions)) in pieces::locate(inst, pieces).into_iter().enumerate() {
        let (class, earlier) = (piece.list.class(), &pieces[..index]);
        let fits = |&arg: &Arg| match arg {
            Arg::Value(value) => {
                let is_unfixed = may_hold_vgprs && piece.list == List::ScalarSources && func.is_vgpr(arg);
                func.classes[value] == class || is_unfixed
            }
            Arg::Fixed(Reg::M0 | Reg::VCC_LO) => {
                piece == Piece { list: List::ScalarResults, dwords: 1, site: Site::Any }
            }
            _ => false,
        };
        require((1..=Piece::MAX_DWORDS).contains(&piece.dwords), "a piece has the wrong width")?;
        require(func.pool()[positions].iter().all(fits), "a piece is in the wrong file")?;
        let is_placed = match piece.site {
            Site::Any => continue,
            Site::Agprs if class == Class::Vgpr && func.max_agprs > 0 => continue,
            Site::Agprs => false,
            Site::Fixed(reg) => {
                let is_free = func.may_allocate(reg) && !func.kept.contains(&reg);
                is_free && piece.dwords == 1 && reg.is_vgpr() == (class == Class::Vgpr)
            }
            Site::Tied(result) => {
                let wanted = [Site::Any, Site::Agprs].map(|site| Piece {
                    list: List::new(true, class),
                    dwords: piece.dwords,
                    site,
                });
                !piece.list.is_result()
                    && earlier.get(usize::from(result)).is_some_and(|it| wanted.contains(it))
            }
        };
        require(is_placed && !earlier.contains(&piece), "a piece cannot have its registers")?;
    }
    require(!inst.flags.intersects(InstFlags::TIED | InstFlags::VCC_SOURCE), "its pieces place its sources")
}
