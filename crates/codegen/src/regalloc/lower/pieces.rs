//! Lowers an instruction with pieces.

use wavesmith_isa::{Opcode, Operand, Reg, RegRange};

use super::Lowering;
use crate::assembly::template::{self, Filling};
use crate::mir::pieces::{self, Located};
use crate::mir::program::LatePseudo;
use crate::mir::{Arg, Assembly, Call, Inst, Site, rays};
use crate::regalloc::operands::Operands;
use crate::{Error, Result};

impl Lowering<'_> {
    pub(super) fn assembly(&mut self, inst: &Inst, assembly: &Assembly) -> Result<()> {
        let ranges = self.place_pieces(inst, &pieces::locate(inst, &assembly.pieces))?;
        if !assembly.text.is_empty() {
            let fillings: Vec<_> = ranges.iter().map(|range| Filling::Text(range.to_string())).collect();
            let text = template::fill(&assembly.text, &fillings, "$");
            self.out.push_pseudo(LatePseudo::Assembly(self.out.program.assemblies.len()));
            self.out.program.assemblies.push(text.map_err(|it| it.into_error(&assembly.text, inst.loc))?);
        }
        Ok(())
    }

    pub(super) fn call(&mut self, inst: &Inst, call: &Call) -> Result<()> {
        self.place_pieces(inst, &pieces::locate(inst, &call.pieces))?;
        self.out.push_pseudo(if call.is_tail { LatePseudo::TailCall } else { LatePseudo::Call });
        Ok(())
    }

    pub(super) fn walk_bvh(&mut self, opcode: Opcode, inst: &Inst) -> Result<()> {
        let located =
            rays::locate(self.func, inst).ok_or_else(|| Error::internal("a ray has the wrong widths"))?;
        let ranges = self.place_pieces(inst, &located)?;
        let (results, sources) = ranges.split_at(located.partition_point(|it| it.0.list.is_result()));
        let mut operands = Operands {
            defs: [results[0], results[results.len() - 1]].map(Operand::from),
            sources: [Operand::Off; Inst::MAX_SOURCES],
            loose: Default::default(),
        };
        match sources {
            [descriptor, leading @ .., last] if !opcode.keeps_bvh_stack() => {
                (operands.sources[0], operands.sources[rays::ADDRESSES]) =
                    ((*descriptor).into(), (*last).into());
                operands.loose = leading.iter().flat_map(|it| it.iter()).filter_map(Reg::as_vgpr).collect();
            }
            _ => operands.sources.iter_mut().zip(sources).for_each(|(to, &from)| *to = from.into()),
        }
        self.machine_inst(opcode, inst, operands)
    }

    /// Finds the registers of each piece, and writes the copies that the sources need.
    fn place_pieces(&mut self, inst: &Inst, pieces: &Located) -> Result<Vec<RegRange>> {
        let (func, mut ranges) = (self.func, Vec::<RegRange>::new());
        for (piece, positions) in pieces {
            let args = &func.pool()[positions.clone()];
            let base = match (piece.site, args[0]) {
                (_, Arg::Fixed(reg)) => reg,
                (_, Arg::Value(value)) if piece.list.is_result() => self.reg(value),
                (Site::Fixed(reg), _) => reg,
                (Site::Tied(result), _) => ranges[usize::from(result)].first,
                (Site::Any | Site::Agprs, Arg::Value(value)) if args.len() == 1 => self.reg(value),
                (Site::Any, Arg::Undef) if args.len() == 1 => Reg::vgpr(0),
                (Site::Any | Site::Agprs, Arg::Value(_) | Arg::Undef) => {
                    self.layout.reg(self.assignment.tuples[positions.start])
                }
                _ => return Err(Error::internal("a piece holds no value")),
            };
            self.resources.uses_vcc |= base == Reg::VCC_LO;
            if !piece.list.is_result() {
                self.build_tuple(base, args)?;
            }
            ranges.push(base.range(piece.dwords));
        }
        if let Some(trace) = &mut self.trace {
            trace.add_pieces(func, inst, pieces, &ranges, &self.layout)?;
        }
        Ok(ranges)
    }
}
