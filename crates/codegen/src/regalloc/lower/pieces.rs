//! Lowers an instruction with pieces.

use wavesmith_isa::RegRange;

use super::Lowering;
use crate::assembly::template::{self, Filling};
use crate::mir::program::LatePseudo;
use crate::mir::{Arg, Assembly, Call, Inst, Piece, Site, pieces};
use crate::{Error, Result};

impl Lowering<'_> {
    pub(super) fn assembly(&mut self, inst: &Inst, assembly: &Assembly) -> Result<()> {
        let ranges = self.place_pieces(inst, &assembly.pieces)?;
        if !assembly.text.is_empty() {
            let fillings: Vec<_> = ranges.iter().map(|range| Filling::Text(range.to_string())).collect();
            let text = template::fill(&assembly.text, &fillings, "$");
            self.out.push_pseudo(LatePseudo::Assembly(self.out.program.assemblies.len()));
            self.out.program.assemblies.push(text.map_err(|it| it.into_error(&assembly.text, inst.loc))?);
        }
        Ok(())
    }

    pub(super) fn call(&mut self, inst: &Inst, call: &Call) -> Result<()> {
        self.place_pieces(inst, &call.pieces)?;
        self.out.push_pseudo(if call.is_tail { LatePseudo::TailCall } else { LatePseudo::Call });
        Ok(())
    }

    /// Finds the registers of each piece, and writes the copies that the sources need.
    fn place_pieces(&mut self, inst: &Inst, pieces: &[Piece]) -> Result<Vec<RegRange>> {
        let (func, mut ranges) = (self.func, Vec::<RegRange>::new());
        for (piece, positions) in pieces::locate(inst, pieces) {
            let args = &func.pool()[positions.clone()];
            let base = match (piece.site, args[0]) {
                (_, Arg::Fixed(reg)) => reg,
                (_, Arg::Value(value)) if piece.list.is_result() => self.reg(value),
                (Site::Fixed(reg), _) => reg,
                (Site::Tied(result), _) => ranges[usize::from(result)].first,
                (Site::Any, Arg::Value(value)) if args.len() == 1 => self.reg(value),
                (Site::Any, Arg::Value(_)) => self.layout.reg(self.assignment.tuples[positions.start]),
                _ => return Err(Error::internal("a piece holds no value")),
            };
            self.resources.uses_vcc |= base == wavesmith_isa::Reg::VCC_LO;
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
