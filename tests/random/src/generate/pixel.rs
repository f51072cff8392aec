//! What only pixel shaders do. Whatever reads a neighbouring pixel is only stored, because after a kill or in
//! divergent control flow the neighbour may be missing.

use wavesmith_ir::op::{Attribute, Axis, Derivative, Dpp, Export};
use wavesmith_ir::{Builder, Function, Location, Op, PixelInputs, Type, Value};

use super::{Class, Writer};
use crate::Features;
use crate::layout::{ARGUMENT_SGPRS, ATTRIBUTES, PIXEL_SGPRS};

/// The bit of `SPI_PS_INPUT_ENA` for perspective barycentrics at the pixel's centre.
const PERSPECTIVE_CENTER: u16 = 1 << 1;
const SEND_INTERRUPT: u16 = 1;

#[derive(Clone, Copy)]
pub(super) struct Inputs {
    pub arguments: Value,
    primitive_mask: Value,
    barycentrics: [Value; 2],
}

impl Inputs {
    pub fn declare(code: &mut Builder) -> Inputs {
        let locations = [ARGUMENT_SGPRS[0], ARGUMENT_SGPRS[1], PIXEL_SGPRS - 1]
            .map(Location::Sgpr)
            .into_iter()
            .chain([0, 1].map(Location::Vgpr));
        code.func.signature.inputs = locations.collect();
        code.func.attributes.input_sgprs = PIXEL_SGPRS;
        code.func.attributes.pixel_inputs =
            PixelInputs { addressed: PERSPECTIVE_CENTER, enabled: PERSPECTIVE_CENTER };
        let [low, high, primitive_mask, i, j] =
            [(); 5].map(|()| code.func.add_param(Function::ENTRY, Type::B32));
        Inputs { arguments: code.op(Op::Concat, &[low, high]), primitive_mask, barycentrics: [i, j] }
    }
}

impl Writer<'_> {
    pub(super) fn pixel_statement(&mut self) {
        let is_spirv = self.shared.is_spirv;
        match self.below(20) {
            0..4 if let Some(inputs) = self.pixel => {
                let value = self.interpolate(inputs);
                self.consume(value, Class::Float(Type::B32));
            }
            4..7 => {
                let (uniform, percent) = (self.chance(15), self.pick(&[70, 90, 90]));
                let (often, other) = (
                    self.uniformly(uniform, |writer| writer.opaque_condition(percent)),
                    self.leaf(Class::BOOL),
                );
                let stays = if self.chance(50) { often } else { self.code.op(Op::Or, &[often, other]) };
                let op = self.pick(&[Op::Kill, Op::Demote]);
                self.code.effect(op, &[stays]);
            }
            7 => {
                let op =
                    if is_spirv { Op::IsLive } else { self.pick(&[Op::IsLive, Op::WasLive, Op::QuadIsLive]) };
                let is_live = self.code.op(op, &[]);
                self.consume(is_live, Class::BOOL);
            }
            8..11 if is_spirv => self.quad_move(),
            8 | 9 => {
                let (op, class) = (self.pick(&[Op::Wqm, Op::SoftWqm]), self.shared.class());
                let value = self.expression(class, 2);
                let copy = self.code.op(op, &[value]);
                self.consume(copy, class);
            }
            10 => {
                let (op, word) = (self.pick(&[Op::Wqm, Op::StrictWqm]), self.word(1));
                let lanes = [(); 4].map(|()| self.below(4) as u8);
                let moved = self.code.op(Op::Dpp(Dpp::quad(lanes)), &[word, word]);
                let copy = self.at(super::PINNED, |writer| writer.code.op(op, &[moved]));
                self.observe(copy);
            }
            11 if self.context.lockstep && self.has(Features::HARDWARE) => {
                let payload = self.constant(Class::WORD);
                self.code.effect(Op::SendMessage(SEND_INTERRUPT), &[payload]);
            }
            12..16 if self.has(Features::IMAGES) => {
                self.sample(true).into_iter().for_each(|value| self.observe(value))
            }
            _ => {
                let ty = if is_spirv { Type::B32 } else { self.float_type().min(Type::B32) };
                let mut value = self.expression(Class::Float(ty), 2);
                for _ in 0..self.pick(&[1, 1, 1, 2]) {
                    let derivative =
                        Derivative { axis: self.pick(&[Axis::X, Axis::Y]), fine: self.chance(50) };
                    value = self.code.op(Op::Derivative(derivative), &[value]);
                }
                self.observe(value);
            }
        }
    }

    fn interpolate(&mut self, Inputs { primitive_mask, barycentrics: [i, j], .. }: Inputs) -> Value {
        let (index, channel) = (self.below(ATTRIBUTES.into()) as u8, self.below(4) as u8);
        let attribute = Attribute { index, channel, ..Attribute::default() };
        let in_two_steps = |writer: &mut Self| {
            let partial = writer.code.op(Op::InterpP1(attribute), &[i, primitive_mask]);
            writer.code.op(Op::InterpP2(attribute), &[partial, j, primitive_mask])
        };
        if self.shared.is_spirv {
            self.at(super::PINNED, in_two_steps)
        } else if self.shared.target.has_parameter_loads() {
            let terms = self.code.op(Op::ParamLoad(attribute), &[primitive_mask]);
            let partial = self.code.op(Op::InterpP10(attribute), &[terms, i, terms]);
            self.code.op(Op::InterpP20(attribute), &[terms, j, partial])
        } else if self.chance(25) {
            let term = self.below(3) as u8;
            self.code.op(Op::InterpMov(Attribute { term, ..attribute }), &[primitive_mask])
        } else {
            in_two_steps(self)
        }
    }

    pub(super) fn export(&mut self, hash: Value) {
        let args = [hash, self.word(0), self.word(0), self.word(0)];
        let channels = if self.shared.is_spirv { 15 } else { self.pick(&[15, 15, 1, 3, 9]) };
        self.code.effect(
            Op::Export(Export { channels, done: true, valid_mask: true, ..Export::default() }),
            &args,
        );
    }
}
