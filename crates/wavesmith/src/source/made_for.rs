//! The rules by which the machine that an input was made for meets a target.
//!
//! A front end builds facts of its processor into the IR: descriptor bits, cache policies, and the branches of the
//! device library. Those are the same throughout a generation, which is why LLVM can have one generic target for
//! each. Which instructions a processor has does not matter, as each operation is held against the target itself.

use std::collections::BTreeSet;

use wavesmith_ir::op::Effect;
use wavesmith_ir::{FuncId, Function, Module, Op};
use wavesmith_isa::{self as isa, Processor, Setting, TargetError};

use super::{Source, operations};
use crate::{CodeObjectVersion, Diagnostic, Error, ErrorKind, Options, Target};

/// What the input says, if it does.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct MadeFor {
    pub processors: BTreeSet<String>,
    pub wave_size: Option<u32>,
    pub xnack: Option<bool>,
    pub sramecc: Option<bool>,
    pub version: Option<CodeObjectVersion>,
}

impl Source<'_> {
    /// The machine to compile for. The input decides what the target leaves open, and must not
    /// contradict what it does not.
    pub fn machine(
        &mut self,
        target: &Target,
        entries: &[FuncId],
        options: &Options,
    ) -> Result<isa::Target, Error> {
        let Source { module, made_for, warnings, .. } = self;
        let mut differs = |origin: &str, actual: &str, is_safe: bool| {
            let message =
                format!("the input was made for {}, but is compiled for {actual}", origin.escape_debug());
            let help =
                format!("clang builds such facts into its output; run it with -mcpu={}", target.machine);
            if !is_safe && !options.retarget {
                let help = format!("{help}, or use --retarget if the code does not depend on them");
                return Err(Error::new(ErrorKind::Options, message).with_help(help));
            }
            warnings.push(Diagnostic { help: Some(help), ..Diagnostic::new(message) });
            Ok(())
        };
        let others = made_for.processors.iter().filter(|name| name.parse() != Ok(target.machine.processor()));
        let is_member = |name: &str| {
            name.parse()
                .is_ok_and(|generic: Processor| generic.members().contains(&target.machine.processor()))
        };
        let mut others = others.filter(|name| !is_member(name));
        let is_kin = |name: &str| {
            architecture(name) == Some(target.architecture()) || target.members().any(|it| it == name)
        };
        let foreign = others.clone().find(|name| !is_kin(name));
        let other = foreign.or_else(|| others.next());
        if let Some(other) = other {
            differs(other, target.name(), foreign.is_none())?;
        }

        let wave_size = made_for.wave_size(module, entries)?;
        // Code that never looks at other lanes can move to a processor that lacks its wave size.
        let lacks_size = wave_size.filter(|&lanes| !target.wave_sizes().any(|size| size == lanes));
        let moved = lacks_size.filter(|_| !module.functions.values().any(depends_on_wave_size));
        let mut machine = target.machine_for(wave_size.filter(|_| moved.is_none()))?;
        if let (Some(lanes), None) = (moved, other) {
            differs(
                &format!("wave{lanes}"),
                &format!("{} in wave{}", target.name(), machine.wave_size().lanes()),
                true,
            )?;
        }

        let mut choose = |name: &str, stated: Option<bool>, setting: Setting| match (stated, setting) {
            (Some(true), Setting::Off | Setting::Unsupported) => {
                differs(&format!("{name}+"), &target.machine.to_string(), false).map(|()| None)
            }
            (Some(false), Setting::On) => {
                differs(&format!("{name}-"), &target.machine.to_string(), false).map(|()| None)
            }
            _ => Ok(stated),
        };
        if let Some(enabled) = choose("xnack", made_for.xnack, machine.xnack())? {
            machine = machine.with_xnack(enabled)?;
        }
        if let Some(enabled) = choose("sramecc", made_for.sramecc, machine.sramecc())? {
            machine = machine.with_sramecc(enabled)?;
        }
        Ok(machine)
    }

    /// The version of an HSA object for `machine`: the one that is asked for, or else the input's.
    pub fn version(&self, machine: isa::Target, options: &Options) -> Result<CodeObjectVersion, Error> {
        match (CodeObjectVersion::least_for(machine), options.code_object_version) {
            (CodeObjectVersion::V6, Some(CodeObjectVersion::V5)) => Err(Error::new(
                ErrorKind::Options,
                format!("{} needs code object version 6, but 5 was asked for", machine.name()),
            )),
            (CodeObjectVersion::V5, asked) => Ok(asked.or(self.made_for.version).unwrap_or_default()),
            (least, _) => Ok(least),
        }
    }
}

impl MadeFor {
    #[cfg(feature = "llvm")]
    pub fn take(output: &mut wavesmith_llvm::Output) -> MadeFor {
        let &mut wavesmith_llvm::Output { wave_size, xnack, sramecc, .. } = output;
        let version = output.code_object_version.and_then(CodeObjectVersion::from_number);
        MadeFor { processors: std::mem::take(&mut output.processors), wave_size, xnack, sramecc, version }
    }

    fn wave_size(&self, module: &Module, entries: &[FuncId]) -> Result<Option<u32>, Error> {
        let mut sizes =
            entries.iter().filter_map(|&id| module.functions[id].attributes.wave_size).chain(self.wave_size);
        let first = sizes.next();
        if sizes.any(|size| Some(size) != first) {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "the entry points were made for different wave sizes",
            )
            .with_help("compile one entry point at a time"));
        }
        Ok(first)
    }
}

/// The architecture of any processor that LLVM names.
fn architecture(name: &str) -> Option<&'static str> {
    match name.parse() {
        Ok(processor) => Some(Target::from(isa::Target::new(processor)).architecture()),
        Err(TargetError::UnsupportedProcessor { architecture, .. }) => Some(architecture),
        Err(_) => None,
    }
}

fn depends_on_wave_size(function: &Function) -> bool {
    operations(function).any(|op| {
        op.effect() == Effect::Convergent
            || matches!(
                op,
                Op::LoadTransposed(_)
                    | Op::LoadColumns(_)
                    | Op::LoadToLds(_)
                    | Op::MbcntLo
                    | Op::MbcntHi
                    | Op::InverseBallot
                    | Op::InitExec
                    | Op::InitExecFromInput
            )
    })
}
