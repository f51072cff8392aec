//! Inline assembly that copies each input to the output of the same rank, through free and named registers.
//!
//! The interpreter runs no instructions, so it is given blocks whose inputs are all tied: see `without_text`.

use std::fmt::Write;

use wavesmith_ir::assembly::{Assembly, AssemblyKind, Constraint, Place, Role};
use wavesmith_ir::{Flags, Module, Op, Type, Value};
use wavesmith_isa::Opcode;

use super::{Class, PINNED, Writer};

/// The names are among the registers of launch inputs and of the scratch descriptor, and within the tight limits.
const NAMED: u32 = 12;
/// Enough for those and the free operands of any block.
pub(super) const AGPRS: u32 = 2 * NAMED;
/// A callee must leave so many SGPRs alone.
const SCRATCH_DESCRIPTOR: u32 = 4;

/// `module` as the interpreter can run it.
pub(crate) fn without_text(module: &Module) -> Module {
    let mut module = module.clone();
    for assembly in module.assemblies.values_mut() {
        assembly.text.clear();
        let inputs = assembly.operands.iter_mut().filter(|it| !it.is_output());
        inputs.zip(0..).for_each(|(input, output)| input.place = Place::Tied(output));
    }
    module
}

impl Writer<'_> {
    pub(super) fn assembly(&mut self) {
        let (count, mut block) = (1 + self.below(3) as usize, Assembly::default());
        let (mut inputs, mut args, mut taken) = (Vec::new(), Vec::new(), [0; 3]);
        let files = &["v", "s", "a"][..2 + usize::from(self.shared.names_agprs)];
        for (index, &file) in files.iter().enumerate() {
            for _ in 0..self.below(3) {
                if let Place::Named(name) = self.named(file, 1, &mut taken[index]) {
                    _ = match file {
                        "a" => writeln!(block.text, "v_accvgpr_write_b32 {name}, 0.5"),
                        _ => writeln!(block.text, "{file}_mov_b32 {name}, 0x5ca1ab1e"),
                    };
                    block.clobbers.push(name);
                }
            }
        }
        for index in 0..count {
            let (is_scalar, is_tied) = (self.chance(35), self.chance(40));
            let file = if is_scalar { "s" } else { "v" };
            let mut dwords = if is_tied { self.pick(&[1, 1, 2, 4]) } else { self.pick(&[1, 1, 2]) };
            let (mut to, mut from) = (file, file);
            if !is_scalar && self.shared.names_agprs && self.chance(60) {
                (to, from) = self.pick(&[("a", "v"), ("a", "v"), ("v", "a")]);
                dwords = if is_tied { dwords } else { 1 };
            }
            let mut place = |writer: &mut Self, file| match writer.chance(45) {
                true => writer.named(
                    file,
                    dwords,
                    &mut taken[files.iter().position(|&it| it == file).unwrap_or(0)],
                ),
                false => free(file),
            };
            let mut output = place(self, to);
            let input = if is_tied { Place::Tied(index as u16) } else { place(self, from) };
            if (index, is_scalar, dwords) == (0, true, 1) && self.chance(30) {
                output = Place::Named(self.pick(&["m0", "vcc_lo"]).to_owned());
            }
            _ = match (is_tied, is_scalar, dwords) {
                (true, ..) => Ok(()),
                _ if to == "a" => writeln!(block.text, "v_accvgpr_write_b32 ${index}, ${}", count + index),
                _ if from == "a" => writeln!(block.text, "v_accvgpr_read_b32 ${index}, ${}", count + index),
                (_, false, 2) if self.shared.target.has(Opcode::VLshlB64) => {
                    writeln!(block.text, "v_lshl_b64 ${index}, ${}, 0", count + index)
                }
                (_, false, 2) => writeln!(block.text, "v_lshlrev_b64 ${index}, 0, ${}", count + index),
                _ => writeln!(block.text, "{file}_mov_b{} ${index}, ${}", 32 * dwords, count + index),
            };
            let operand =
                |role, place| Constraint { role, place, bits: 32 * dwords as u16, ..Constraint::default() };
            block.operands.push(operand(Role::Output, output));
            inputs.push(operand(Role::Input, input));
            args.extend((0..dwords).map(|_| self.assembly_input(is_scalar)));
        }
        block.text += self.pick(&["", "", "s_cmp_eq_u32 0, 0\ns_cbranch_scc1 1f\ns_endpgm\n1:"]);
        if !block.operands.iter().any(|it| it.place == Place::Named("vcc_lo".to_owned())) && self.chance(30) {
            block.text += "\ns_mov_b32 vcc_lo, 0x5ca1ab1e";
        }
        block.operands.append(&mut inputs);
        let op = Op::Assembly(self.pick(AssemblyKind::ALL), self.shared.assemblies.push(block));
        for result in self.code.inst(op, Flags::empty(), &args, &vec![Type::B32; args.len()]) {
            self.consume(result, Class::WORD);
        }
    }

    fn is_callee(&self) -> bool {
        !self.code.func.signature.convention.is_entry()
    }

    fn assembly_input(&mut self, is_scalar: bool) -> Value {
        if !is_scalar {
            return self.word(1);
        }
        let change = self.below(100).into();
        let word = self.code.op_imm(Op::Xor, self.anchors.uniform_noise, change);
        // A parameter is not known to be uniform.
        if self.is_callee() {
            self.at(PINNED, |writer| writer.code.op(Op::ReadFirstLane, &[word]))
        } else {
            word
        }
    }

    /// Registers that are not among those `taken`, or else any.
    fn named(&mut self, file: &str, dwords: u32, taken: &mut u32) -> Place {
        let first = self.below(NAMED / dwords) * dwords;
        let wanted = ((1 << dwords) - 1) << first;
        let is_barred = match file {
            "s" => first < SCRATCH_DESCRIPTOR && self.is_callee(),
            _ => !self.shared.names_vgprs,
        };
        if *taken & wanted != 0 || is_barred {
            return free(file);
        }
        *taken |= wanted;
        Place::Named(format!("{file}[{first}:{}]", first + dwords - 1))
    }
}

fn free(file: &str) -> Place {
    match file {
        "s" => Place::Scalar,
        "a" => Place::Accumulator,
        _ => Place::Vector,
    }
}
