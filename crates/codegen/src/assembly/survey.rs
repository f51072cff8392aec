//! Finds what a block touches, and refuses what it may not.

use std::collections::BTreeSet;

use wavesmith_isa::{Encoding, Feature, Format, Inst, Opcode, OpcodeFlags, Reg, Target};

use super::body::Step;
use super::paths::Written;
use super::touch::{Declared, Dword, Touch};
use super::{Checked, Refusal, errata, lanes, paths};
use crate::mir::Accesses;

#[derive(Default)]
pub(crate) struct Survey {
    /// The named registers that it writes, implicit ones included.
    pub written: BTreeSet<Reg>,
    /// The clobbered registers that it may read before it has written them, and perhaps m0.
    pub inherited: BTreeSet<Reg>,
    pub accesses: Accesses,
    pub has_side_effect: bool,
    pub needs_quads: bool,
    /// It accesses LDS where that takes a limit in m0, and sets none.
    pub needs_lds_limit: bool,
    /// Outputs must stay apart from inputs, whether or not the constraints say so.
    pub writes_early: bool,
    /// A line that may write a VGPR in lanes that were off at the start.
    pub writes_other_lanes: Option<usize>,
    /// A line whose change of EXEC is neither used nor undone in the block.
    pub leaves_exec: Option<usize>,
}

/// Takes the two readings that `touch` describes.
pub(crate) fn run(target: Target, [first, second]: &[Vec<Step>; 2], declared: &Declared) -> Checked<Survey> {
    let touches: Vec<_> =
        first.iter().zip(second).map(|(it, other)| Touch::new(target, it, &other.inst)).collect();
    let (mut survey, mut has_output) = (Survey::default(), false);
    for (index, (touch, written)) in touches.iter().zip(paths::written_before(&touches)).enumerate() {
        (check_support(target, touch))
            .and_then(|()| touch.read().try_for_each(|dword| survey.read(dword, &written, declared)))
            .and_then(|()| touch.written().try_for_each(|dword| survey.write(dword, declared)))
            .map_err(|message| Refusal::at(touch.step.line, message))?;
        survey.note_effects(target, &touch.step.inst, declared);
        // Only a plain instruction with one dword for a result is sure to read all before it writes.
        let format = touch.step.inst.opcode.format();
        let is_plain =
            (format.is_valu() || format.is_salu()) && touch.step.inst.def_regs().all(|it| it.len == 1);
        let writes_output = touch.written().any(|dword| declared.outputs.contains(&dword));
        survey.writes_early |= (has_output && touch.read().any(|dword| declared.inputs.contains(&dword)))
            || (writes_output && !is_plain)
            || touch.step.destination.is_some_and(|to| to <= index);
        has_output |= writes_output;
    }
    errata::check(target, &touches)?;
    survey.leaves_exec = lanes::check(&touches, declared)?;
    survey.writes_other_lanes = lanes::writes_other_lanes(target, &touches, declared);
    Ok(survey)
}

fn check_support(target: Target, touch: &Touch) -> Result<(), String> {
    use Opcode::*;
    let inst = &touch.step.inst;
    let is_free_vgpr = |dword| matches!(dword, Dword::Free(reg) if reg.is_vgpr());
    let fault = match inst.opcode {
        SMovreldB32 | SMovreldB64 | VMovreldB32 | VMovrelsdB32 | SSetGprIdxOn => {
            "a write to a register that m0 chooses cannot be checked".to_owned()
        }
        _ if inst.encoding == Encoding::Dual && touch.read().chain(touch.written()).any(is_free_vgpr) => {
            "a dual-issue pair needs named VGPRs, since not all go together".to_owned()
        }
        opcode if opcode.format() == Format::Scratch && !target.has_feature(Feature::ArchitectedScratch) => {
            format!("scratch instructions are not set up on {}", target.name())
        }
        _ => return Ok(()),
    };
    Err(fault)
}

/// Whether `reg` is an SGPR, a VGPR or an AGPR.
pub(crate) fn is_numbered(reg: Reg) -> bool {
    reg.is_vgpr() || reg.as_sgpr().is_some()
}

impl Survey {
    fn read(&mut self, dword: Dword, written: &Written, declared: &Declared) -> Result<(), String> {
        let Dword::Named(reg) = dword else { return Ok(()) };
        match reg {
            _ if declared.inputs.contains(&dword) || written.contains(reg) => {}
            _ if is_numbered(reg) && declared.outputs.contains(&dword) => {}
            _ if reg == Reg::M0 || is_numbered(reg) && declared.clobbers.contains(&dword) => {
                self.inherited.insert(reg);
            }
            Reg::FLAT_SCRATCH_LO | Reg::FLAT_SCRATCH_HI => return Err(format!("`{reg}` is not set up")),
            Reg::SCC => return Err("it reads `scc`, which is not an input".to_owned()),
            _ if is_numbered(reg) || matches!(reg, Reg::VCC_LO | Reg::VCC_HI) => {
                return Err(format!("it reads `{reg}`, which is not an input"));
            }
            _ => {}
        }
        Ok(())
    }

    fn write(&mut self, dword: Dword, declared: &Declared) -> Result<(), String> {
        let is_declared = declared.outputs.contains(&dword) || declared.clobbers.contains(&dword);
        match dword {
            Dword::Free(_) if is_declared => return Ok(()),
            Dword::Free(_) => return Err("it writes an input that is not tied to an output".to_owned()),
            // No value of ours stays in these, so they need not be declared. `lanes` looks at EXEC.
            Dword::Named(Reg::SCC | Reg::VCC_LO | Reg::VCC_HI | Reg::M0 | Reg::EXEC_LO | Reg::EXEC_HI) => {}
            Dword::Named(reg) if !is_numbered(reg) => return Err(format!("it may not write `{reg}`")),
            Dword::Named(_) if is_declared => {}
            Dword::Named(reg) => {
                return Err(format!("it writes `{reg}`, which is neither an output nor a clobber"));
            }
        }
        self.written.insert(dword.reg());
        Ok(())
    }

    fn note_effects(&mut self, target: Target, inst: &Inst, declared: &Declared) {
        let opcode = inst.opcode;
        self.accesses.extend(opcode.is(OpcodeFlags::LOADS).then_some(Accesses::LOADS));
        let stores = opcode.is(OpcodeFlags::STORES) || opcode.format() == Format::Exp;
        self.accesses.extend(stores.then_some(Accesses::STORES));
        self.has_side_effect |= stores || opcode.is(OpcodeFlags::SIDE_EFFECTS);
        self.needs_quads |= opcode.image().is_some_and(|image| image.needs_quad());
        let has_m0 = self.written.contains(&Reg::M0) || declared.inputs.contains(&Dword::Named(Reg::M0));
        self.needs_lds_limit |=
            target.reads_m0(opcode, Default::default()) && !opcode.is(OpcodeFlags::READS_M0) && !has_m0;
    }
}
