//! Inline assembly: a text for the code generator to read, and where its operands must be.
//!
//! `Op::Assembly` gives the dwords of all outputs and takes those of all inputs, lowest first, as `B32` values.

use cranelift_entity::entity_impl;

use crate::{limits, named_enum, named_flags, owning_record};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Default)]
pub struct AssemblyId(u32);
entity_impl!(AssemblyId, "a");

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Assembly {
    /// As in LLVM, `$N` stands for an operand. Empty if there is no instruction.
    pub text: String,
    /// The outputs, and then the inputs.
    pub operands: Vec<Constraint>,
    /// The names of the registers that it may overwrite.
    pub clobbers: Vec<String>,
}

named_enum! {
    /// What passes may assume of a block. Any block may look at other lanes.
    pub enum AssemblyKind {
        /// It may read and write any memory.
        Memory = "memory",
        /// It stays, and stays in order, but touches no memory.
        Volatile = "volatile",
        /// It only computes its outputs.
        Pure = "pure",
    }
}

owning_record! {
    pub struct Constraint {
        role: Role,
        place: Place,
        /// The constants that stand in the text as they are, and so need no place.
        immediates: Immediates,
        bits: u16,
        /// Its 64 bits are one for each lane. It takes only the SGPRs that the wave size needs.
        lane_mask: bool,
    }
}

named_enum! {
    pub enum Role {
        Input = "input",
        Output = "output",
        /// It shares no register with an input.
        EarlyOutput = "early_output",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Place {
    /// It must be an immediate.
    #[default]
    None,
    Vector,
    /// AGPRs.
    Accumulator,
    Scalar,
    /// SGPRs, unless it is an input that differs by lane, or an output that such an input is tied to.
    Either,
    /// The registers of this name.
    Named(String),
    /// An input in the registers of this output.
    Tied(u16),
}

named_flags! {
    pub struct Immediates: u8 {
        /// Any constant, as a signed number. The others are written as their bits.
        NUMBER = "number",
        ANY = "any",
        /// From -16 to 64.
        INLINE_INTEGER = "inline_integer",
        /// An inline constant of the operand's width.
        INLINE = "inline",
        /// Each dword is an inline constant.
        INLINE_DWORDS = "inline_dwords",
        SIGNED16 = "signed16",
        SIGNED32 = "signed32",
        /// Or an inline integer.
        UNSIGNED32 = "unsigned32",
    }
}

impl Constraint {
    pub fn dwords(&self) -> usize {
        self.bits.div_ceil(32).into()
    }

    pub fn is_output(&self) -> bool {
        self.role != Role::Input
    }
}

impl Assembly {
    /// The dwords of its outputs, and those of its inputs.
    pub fn dwords(&self) -> [usize; 2] {
        [true, false].map(|is_output| {
            self.operands.iter().filter(|it| it.is_output() == is_output).map(Constraint::dwords).sum()
        })
    }

    /// Each operand, with where its dwords lie among the results or the arguments.
    pub fn spans(&self) -> impl Iterator<Item = (&Constraint, std::ops::Range<usize>)> {
        let mut ends = [0; 2];
        self.operands.iter().map(move |operand| {
            let end = &mut ends[usize::from(operand.is_output())];
            *end += operand.dwords();
            (operand, *end - operand.dwords()..*end)
        })
    }

    /// The input that is tied to output `index`.
    pub fn tied_to(&self, index: usize) -> Option<usize> {
        self.operands.iter().position(|it| it.place == Place::Tied(index as u16))
    }

    /// Checks all that does not depend on the target.
    pub fn verify(&self) -> Result<(), String> {
        let (most, widest) = (limits::MAX_ASSEMBLY_DWORDS, limits::MAX_ASSEMBLY_OPERAND_BITS);
        if self.dwords().into_iter().any(|dwords| dwords > most) {
            return Err(format!("its outputs or its inputs exceed the limit of {most} dwords"));
        }
        if let Some(index) = self.operands.iter().position(|it| !(1..=widest).contains(&it.bits.into())) {
            return Err(format!("operand {index} must have from 1 to {widest} bits"));
        }
        let outputs = &self.operands[..self.operands.iter().take_while(|it| it.is_output()).count()];
        for (index, operand) in self.operands.iter().enumerate() {
            let fault = match operand.place {
                _ if operand.is_output() && index >= outputs.len() => "is an output that follows an input",
                _ if operand.lane_mask && operand.bits != 64 => "is a lane mask, which has 64 bits",
                Place::None | Place::Tied(_) if operand.is_output() => "is an output without a register",
                Place::Tied(output) => match outputs.get(usize::from(output)) {
                    Some(_) if self.tied_to(output.into()) != Some(index) => "is tied to no free output",
                    Some(it) if (it.dwords(), it.lane_mask) == (operand.dwords(), operand.lane_mask) => {
                        continue;
                    }
                    Some(_) => "is tied to an output of another size",
                    None => "is tied to no free output",
                },
                _ => continue,
            };
            return Err(format!("operand {index} {fault}"));
        }
        Ok(())
    }
}
