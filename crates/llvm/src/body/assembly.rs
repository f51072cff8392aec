//! Inline assembly. Its operands are cut into dwords here, and its text is left to the code generator.

use wavesmith_ir::assembly::{Assembly, AssemblyKind, Constraint, Place};
use wavesmith_ir::{Builder, Flags, Op, Results, Type, Value, limits};

use super::Translator;
use crate::error::{Result, within};
use crate::intrinsics::Call;
use crate::lower::bits::{Bits, concat, resize, without_gaps};
use crate::lower::{Operand, Parts};
use crate::syntax::constraints::{self, Entry, is_blank, numbered_registers};
use crate::syntax::instruction::InlineAssembly;
use crate::types::Ty;

impl Translator<'_, '_> {
    #[cold]
    pub(super) fn assembly(&mut self, source: &InlineAssembly, call: &Call) -> Result<Operand> {
        let (result, is_volatile) = (call.result, source.has_side_effects);
        let mut assembly = self.constraints(&source.constraints)?;
        assembly.text = if is_blank(&source.text) { String::new() } else { source.text.to_string() };
        let types = self.output_types(&assembly, result)?;
        if assembly.operands.len() != types.len() + call.args.len() {
            return Err(self.invalid("it has the wrong number of arguments"));
        }
        for (index, &ty) in types.iter().chain(call.args.iter().map(|arg| &arg.ty)).enumerate() {
            self.set_width(&mut assembly.operands, index, ty)?;
        }
        let [results, inputs] = assembly.dwords();
        within(
            results.max(inputs),
            limits::MAX_ASSEMBLY_DWORDS,
            self.at,
            "the number of dwords in operands",
        )?;
        assembly.verify().map_err(|message| self.invalid(message))?;

        let mut args = Parts::new();
        for (constraint, arg) in assembly.operands[types.len()..].iter_mut().zip(&call.args) {
            args.extend(to_dwords(&mut self.b, constraint, arg));
        }
        let kind = match is_volatile || results == 0 {
            _ if assembly.clobbers.iter().any(|name| name == "memory") => AssemblyKind::Memory,
            true if assembly.text.is_empty() => AssemblyKind::Volatile,
            true => AssemblyKind::Memory,
            false => AssemblyKind::Pure,
        };
        let dwords: Parts = self.push_assembly(assembly.clone(), kind, &args).collect();
        let mut parts = Parts::new();
        for (index, ((constraint, span), &ty)) in assembly.spans().zip(&types).enumerate() {
            let mut dwords = Parts::from_slice(&dwords[span]);
            // Results count as divergent. This costs nothing for one that is in an SGPR.
            if is_scalar(&assembly, index) {
                dwords.iter_mut().for_each(|dword| *dword = self.b.op(Op::ReadFirstLane, &[*dword]));
            }
            parts.extend(from_dwords(&mut self.b, constraint, &dwords, ty));
        }
        Ok(Operand { ty: result, parts })
    }

    fn push_assembly(&mut self, assembly: Assembly, kind: AssemblyKind, args: &[Value]) -> Results {
        let types = vec![Type::B32; assembly.dwords()[0]];
        let id = self.context.output.module.assemblies.push(assembly);
        self.b.inst(Op::Assembly(kind, id), Flags::empty(), args, &types)
    }

    fn constraints(&self, text: &str) -> Result<Assembly> {
        let mut assembly = Assembly::default();
        for entry in text.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
            let unknown =
                || self.unsupported(format_args!("the assembly constraint `{}`", entry.escape_debug()));
            match constraints::entry(entry).ok_or_else(unknown)? {
                Entry::Operand(constraint) => assembly.operands.push(constraint),
                Entry::Clobber(name) => assembly.clobbers.push(name),
            }
        }
        Ok(assembly)
    }

    /// Several outputs are the members of a struct.
    fn output_types(&self, assembly: &Assembly, result: Ty) -> Result<Vec<Ty>> {
        let count = assembly.operands.iter().filter(|it| it.is_output()).count();
        let types: Vec<Ty> = match result {
            Ty::Void => Vec::new(),
            Ty::Aggregate(id) => {
                (0..=count as u64).map_while(|index| Some(self.context.types.member(id, index)?.ty)).collect()
            }
            ty => vec![ty],
        };
        if types.len() == count { Ok(types) } else { Err(self.wrong_type(result)) }
    }

    fn set_width(&self, operands: &mut [Constraint], index: usize, ty: Ty) -> Result<()> {
        self.element(ty, |_| true)?;
        within(ty.bits(), limits::MAX_ASSEMBLY_OPERAND_BITS, self.at, "the width of an operand in bits")?;
        let is_for_masks = |place: &Place| match place {
            Place::Named(name) => matches!(&**name, "vcc" | "exec"),
            place => *place == Place::Scalar,
        };
        let lane_mask = ty == Ty::BOOL
            && match &operands[index].place {
                &Place::Tied(output) => operands.get(usize::from(output)).is_some_and(|it| it.lane_mask),
                place => is_for_masks(place),
            };
        (operands[index].bits, operands[index].lane_mask) =
            (if lane_mask { 64 } else { ty.bits() as u16 }, lane_mask);
        Ok(())
    }
}

/// Whether output `index` is sure to be in scalar registers.
fn is_scalar(assembly: &Assembly, index: usize) -> bool {
    match &assembly.operands[index].place {
        Place::Named(name) => !matches!(numbered_registers(name), Some(('v' | 'a', _))),
        Place::Either => assembly.tied_to(index).is_none(),
        place => *place == Place::Scalar,
    }
}

fn to_dwords(b: &mut Builder, constraint: &mut Constraint, arg: &Operand) -> Parts {
    if constraint.lane_mask {
        let mask = b.typed(Op::Ballot, Type::B64, &arg.parts);
        return Bits { parts: &[mask], stride: 64 }.split(b, 0, 64, 32);
    }
    // Where only a constant will do, two equal halves count as one.
    if let (Place::None, true, &[pair]) = (&constraint.place, arg.ty.is_packed(), &arg.parts[..])
        && let Some(bits) = b.func.as_constant(pair).filter(|bits| bits >> 16 == bits & 0xffff)
    {
        constraint.bits = 16;
        return Parts::from_elem(b.u32(bits as u32 & 0xffff), 1);
    }
    let parts = without_gaps(b, arg.ty, &arg.parts);
    let stride = if Bits::is_dense(arg.ty) { arg.ty.parts().1 } else { 64 };
    Bits { parts: &parts, stride }.split(b, 0, arg.ty.bits(), 32)
}

fn from_dwords(b: &mut Builder, constraint: &Constraint, dwords: &[Value], ty: Ty) -> Parts {
    match *dwords {
        [low, high] if constraint.lane_mask => {
            let mask = concat(b, low, high);
            Parts::from_elem(b.op(Op::InverseBallot, &[mask]), 1)
        }
        [dword] if ty == Ty::BOOL => Parts::from_elem(resize(b, dword, Type::Bool, false), 1),
        _ => Bits { parts: dwords, stride: 32 }.read(b, 0, ty),
    }
}
