//! `llvm.amdgcn.*` for shaders: interpolation, exports and the set of live lanes.

use wavesmith_ir::op::{Attribute, Export};
use wavesmith_ir::{Flags, Op, Type};

use super::Call;
use crate::body::Translator;
use crate::error::Result;
use crate::lower::{Operand, Parts};

#[derive(Clone, Copy, Debug)]
pub enum Graphics {
    /// Takes and gives what the operation does.
    Direct(Op),
    /// Its last operand must be a constant.
    InitExec(Op),
    /// `inputs` values, the channel, the attribute, for halves which one, and the primitive mask.
    Interpolate {
        op: fn(Attribute) -> Op,
        inputs: usize,
        half: bool,
    },
    InterpMov,
    /// Three values, and for halves which one.
    InRegisters {
        op: fn(Attribute) -> Op,
        half: bool,
    },
    Export {
        compressed: bool,
    },
}

impl Graphics {
    pub fn from_name(name: &str) -> Option<Graphics> {
        use Graphics::*;
        let half = name.ends_with(".f16");
        Some(match name {
            "kill" => Direct(Op::Kill),
            "wqm.demote" => Direct(Op::Demote),
            "live.mask" => Direct(Op::IsLive),
            "ps.live" => Direct(Op::WasLive),
            "init.exec" => InitExec(Op::InitExec),
            "init.exec.from.input" => InitExec(Op::InitExecFromInput),
            "interp.p1" | "interp.p1.f16" => Interpolate { op: Op::InterpP1, inputs: 1, half },
            "interp.p2" | "interp.p2.f16" => Interpolate { op: Op::InterpP2, inputs: 2, half },
            "lds.param.load" => Interpolate { op: Op::ParamLoad, inputs: 0, half },
            "interp.mov" => InterpMov,
            "interp.inreg.p10" | "interp.inreg.p10.f16" => InRegisters { op: Op::InterpP10, half },
            "interp.inreg.p2" | "interp.inreg.p2.f16" => InRegisters { op: Op::InterpP20, half },
            "exp" | "exp.compr" => Export { compressed: name == "exp.compr" },
            _ => return None,
        })
    }
}

impl Translator<'_, '_> {
    pub(super) fn graphics_intrinsic(&mut self, intrinsic: Graphics, call: &Call) -> Result<Parts> {
        match intrinsic {
            Graphics::Direct(op) => self.direct(op, call, &call.args),
            Graphics::InitExec(op) => {
                self.immediate(call.args.last().ok_or_else(|| self.wrong_count())?)?;
                self.direct(op, call, &call.args)
            }
            Graphics::Interpolate { op, inputs, half } => {
                let (values, rest) = call.args.split_at_checked(inputs).ok_or_else(|| self.wrong_count())?;
                let (attribute, mask) = match (rest, half) {
                    ([channel, index, mask], false) => (self.attribute(channel, index)?, mask),
                    ([channel, index, high, mask], true) => (
                        Attribute {
                            half,
                            high: self.switch_argument(high)?,
                            ..self.attribute(channel, index)?
                        },
                        mask,
                    ),
                    _ => return Err(self.wrong_count()),
                };
                self.direct(op(attribute), call, values.iter().chain([mask]))
            }
            Graphics::InterpMov => {
                let [term, channel, index, mask] = self.exactly(&call.args)?;
                let attribute = Attribute { term: self.field(term, 2)?, ..self.attribute(channel, index)? };
                self.direct(Op::InterpMov(attribute), call, [mask])
            }
            Graphics::InRegisters { op, half } => {
                let high = match (&call.args[..], half) {
                    ([_, _, _], false) => false,
                    ([_, _, _, high], true) => self.switch_argument(high)?,
                    _ => return Err(self.wrong_count()),
                };
                self.direct(op(Attribute { half, high, ..Attribute::default() }), call, &call.args[..3])
            }
            Graphics::Export { compressed } => self.export(compressed, call),
        }
    }

    fn attribute(&self, channel: &Operand, index: &Operand) -> Result<Attribute> {
        Ok(Attribute {
            channel: self.field(channel, 2)?,
            index: self.field(index, 6)?,
            ..Attribute::default()
        })
    }

    fn export(&mut self, compressed: bool, call: &Call) -> Result<Parts> {
        let [target, channels, data @ .., done, valid_mask] = &call.args[..] else {
            return Err(self.wrong_count());
        };
        let export = Export {
            target: self.field(target, 6)?,
            channels: self.field(channels, 4)?,
            compressed,
            done: self.switch_argument(done)?,
            valid_mask: self.switch_argument(valid_mask)?,
        };
        let mut values = data.iter().map(|arg| self.value(arg)).collect::<Result<Parts>>()?;
        if compressed {
            values.extend([self.b.func.undef(Type::B32); 2]);
        }
        self.checked(Op::Export(export), Flags::empty(), &values, &[])
    }
}
