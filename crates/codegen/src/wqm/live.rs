//! The mask of live lanes: those that were launched for a pixel, and have been neither killed nor demoted.

use wavesmith_ir::Convention;

use super::Code;
use crate::mir::mask_op::{AND, AND_NOT, MOV};
use crate::mir::{Arg, Class, Function, Inst, Op, Pseudo};

pub(super) struct LiveMask {
    /// The lanes at launch. Outside pixel shaders every lane is live.
    launched: Option<[Arg; 1]>,
    /// It changes, so `masks` makes SSA of its reads and writes.
    pub changes: bool,
}

impl LiveMask {
    pub fn new(func: &Function) -> LiveMask {
        let ends_lanes = |inst: &Inst| matches!(inst.op, Op::Pseudo(Pseudo::Demote | Pseudo::Kill));
        LiveMask { launched: None, changes: func.insts().any(ends_lanes) }
    }

    /// At the start of the shader.
    pub fn capture(&mut self, code: &mut Code) {
        if code.func.convention == Convention::Pixel || self.changes {
            let launched = *self.launched.insert(code.define(MOV, &[code.func.exec()]));
            if self.changes {
                self.write(code, launched);
            }
        }
    }

    fn write(&self, code: &mut Code, mask: [Arg; 1]) {
        code.insts.push(code.func.new_inst(Pseudo::WriteLiveMask, &[], &[&mask]));
    }

    fn at_launch(&self, code: &mut Code) -> [Arg; 1] {
        self.launched.unwrap_or_else(|| code.define(MOV, &[code.func.constant_mask(true)]))
    }

    /// Counts as writing SCC.
    pub fn read(&self, code: &mut Code) -> [Arg; 1] {
        if !self.changes {
            return self.at_launch(code);
        }
        let mask = [code.func.new_value(Class::Mask).into()];
        code.insts.push(code.func.new_inst(Pseudo::ReadLiveMask, &[&mask], &[]));
        mask
    }

    /// Replaces `IsLive` or `WasLive`.
    pub fn query(&self, code: &mut Code, inst: &Inst) {
        let mask = if inst.op == Op::Pseudo(Pseudo::IsLive) { self.read(code) } else { self.at_launch(code) };
        let def = [code.func.defs(inst)[0]];
        code.emit(MOV, &def, &[&mask]);
    }

    /// Replaces `Demote` or `Kill`, and gives the lanes that are left. The wave ends if there are none.
    pub fn end_lanes(&self, code: &mut Code, inst: &Inst, is_top_level: bool) -> [Arg; 1] {
        let (before, kept) = (self.read(code), code.func.sources(inst).to_vec());
        let after = if is_top_level {
            code.define(AND, &[&before, &kept])
        } else {
            let ended = code.define(AND_NOT, &[code.func.exec(), &kept]);
            code.define(AND_NOT, &[&before, &ended])
        };
        code.insts.push(code.func.new_inst(Pseudo::EndUnlessScc, &[], &[]).at(inst.loc));
        self.write(code, after);
        after
    }
}
