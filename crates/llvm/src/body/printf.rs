//! OpenCL's `printf`, where LLVM's passes have not replaced it yet.
//!
//! The format goes into the metadata with the size of each argument. The call reserves a record in the runtime's buffer,
//! and stores the format's number and the arguments there. It needs no library.

use std::fmt::Write;

use wavesmith_ir::op::{Access, AtomicOp, IntCond, Ordering, Scope, Space, SystemValue};
use wavesmith_ir::{Builder, Op, Type, Value};

use super::Translator;
use crate::error::Result;
use crate::intrinsics::Call;
use crate::lower::access::Place;
use crate::lower::bits::{resize, sign_extend};
use crate::lower::{Operand, Parts, do_while, if_then, single};
use crate::syntax::instruction::{Compound, Term, TermKind};
use crate::syntax::opcode::Opcode;
use crate::syntax::symbol::{Form, SymbolKind};
use crate::types::{Scalar, Ty};

/// Where the buffer's address lies among the hidden arguments.
const BUFFER_ARGUMENT: u64 = 72;
/// The buffer starts with two dwords: the bytes in use, and the bytes there are.
const HEADER_BYTES: u64 = 8;
const DWORD: Ty = Ty::int(32);

impl Translator<'_, '_> {
    pub(super) fn is_printf(&self, callee: &Term, call: &Call) -> bool {
        let TermKind::Global(index) = callee.kind else { return false };
        let symbol = self.context.outline.symbols.get(index);
        symbol.kind == SymbolKind::Declaration
            && symbol.name.text() == "printf"
            && call.result == DWORD
            && call.args.first().is_some_and(|format| format.ty == Ty::Scalar(Scalar::Ptr(Space::Constant)))
    }

    /// Gives 0, or -1 if the buffer is full.
    pub(super) fn printf(&mut self, terms: &[Term], call: Call) -> Result<Operand> {
        let format = self.string(&terms[0])?.and_then(|bytes| String::from_utf8(bytes).ok());
        let format =
            format.ok_or_else(|| self.unsupported("a `printf` whose format is no constant UTF-8 text"))?;
        let taken = self.context.output.module.printf_formats.iter();
        let id = taken
            .filter_map(|entry| entry.split(':').next()?.parse::<u32>().ok())
            .max()
            .unwrap_or(0)
            .wrapping_add(1);

        let (mut fields, mut sizes) = (Vec::new(), Vec::new());
        let mut end = 4;
        for ((term, arg), letter) in terms.iter().zip(call.args).skip(1).zip(conversions(&format)) {
            let start = end;
            for field in self.printed(term, arg, letter)? {
                let size = self.context.types.layout(field.ty).size;
                fields.push((end, field));
                end += size;
            }
            sizes.push(end - start);
        }
        self.context.output.module.printf_formats.push(metadata_entry(id, &sizes, &format));

        let (record, has_room) = reserve(&mut self.b, end);
        let (id, id_stores) = (self.b.u32(id), &mut self.context.output.links.printf_id_stores);
        if_then(&mut self.b, has_room, &[], &mut |b| {
            record.store(b, DWORD, &[id]);
            id_stores.extend(b.func[b.block].insts.last());
            fields
                .iter()
                .for_each(|(offset, field)| record.offset(b, *offset).store(b, field.ty, &field.parts));
            Parts::new()
        });
        let [done, failed] = [0, u32::MAX].map(|result| self.b.u32(result));
        Ok(Operand::single(DWORD, self.b.select(has_room, done, failed)))
    }

    /// What stands for an argument in the record: whole dwords, and for a string its characters.
    fn printed(&mut self, term: &Term, arg: Operand, letter: char) -> Result<Vec<Operand>> {
        let element = self.element(arg.ty, |element| element.bits() >= 8 && element.bits() <= 64)?;
        if letter == 's' && element.is_pointer() {
            // OpenCL allows only literals.
            let mut bytes = self.string(term)?.unwrap_or_else(|| b"???".into());
            bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
            let dwords = bytes.as_chunks().0.iter().map(|&dword| u32::from_le_bytes(dword));
            let fields = dwords.map(|dword| Operand::single(DWORD, self.b.u32(dword))).collect();
            return self.check_size().map(|()| fields);
        }
        if self.context.types.layout(arg.ty).size.is_multiple_of(4) {
            return Ok(vec![arg]);
        }
        let widened = (0..arg.ty.length()).map(|index| {
            let value = arg.element(&mut self.b, index)[0];
            let value = match element {
                Scalar::Half => self.b.typed(Op::FConvert, Type::B32, &[value]),
                _ if "ouxX".contains(letter) => resize(&mut self.b, value, Type::B32, false),
                _ => {
                    let value = sign_extend(&mut self.b, value, element.bits());
                    resize(&mut self.b, value, Type::B32, true)
                }
            };
            Operand::single(DWORD, value)
        });
        Ok(widened.collect())
    }

    /// The characters that `term` points at, if it is the address of a constant array or of a place in one.
    fn string(&mut self, term: &Term) -> Result<Option<Vec<u8>>> {
        let (outline, mut start) = (self.context.outline, term);
        while let TermKind::Compound(compound) = &start.kind
            && let Compound::Expression(operation) = &**compound
            && matches!(operation.opcode, Opcode::ElementPointer | Opcode::Cast(_))
        {
            start = &operation.operands[0];
        }
        let TermKind::Global(index) = start.kind else { return Ok(None) };
        if outline.symbols.kind(index) != SymbolKind::Data {
            return Ok(None);
        }
        let prefix = outline.prefix(index)?;
        if prefix.form != Form::Constant || !prefix.linkage.has_body() {
            return Ok(None);
        }
        let offset = self.context.typed_constant(term)?.1.offset as usize;
        let value = outline.value(&mut self.context.types, index)?;
        let bytes = match &value.kind {
            TermKind::Zero => return Ok(Some(Vec::new())),
            TermKind::Compound(compound) if let Compound::Data(bytes) = &**compound => bytes,
            _ => return Ok(None),
        };
        Ok(bytes.get(offset..).and_then(|rest| rest.split(|&byte| byte == 0).next()).map(Vec::from))
    }
}

/// The letter of the conversion that takes each argument. A star takes one too.
fn conversions(format: &str) -> impl Iterator<Item = char> {
    let mut is_inside = false;
    format.chars().filter(move |&letter| {
        let was_inside = is_inside;
        let ends = "diouxXfFeEgGaAcsp".contains(letter);
        is_inside = if letter == '%' { !was_inside } else { was_inside && !ends };
        was_inside && (ends || letter == '*')
    })
}

/// `ID:COUNT:SIZE:...:FORMAT`, with the escapes that the runtime undoes.
fn metadata_entry(id: u32, sizes: &[u64], format: &str) -> String {
    let mut entry = format!("{id}:{}:", sizes.len());
    sizes.iter().for_each(|size| _ = write!(entry, "{size}:"));
    let escapes = [
        (':', "\\72"),
        ('\x07', "\\a"),
        ('\x08', "\\b"),
        ('\x0c', "\\f"),
        ('\n', "\\n"),
        ('\r', "\\r"),
        ('\x0b', "\\v"),
    ];
    entry + &escapes.iter().fold(format.to_owned(), |text, &(plain, escape)| text.replace(plain, escape))
}

/// The place of a new record, and whether there was room for it.
fn reserve(b: &mut Builder, bytes: u64) -> (Place, Value) {
    let hidden = b.typed(Op::System(SystemValue::HiddenArgPtr), Type::B64, &[]);
    let argument = b.op_imm(Op::PtrAdd, hidden, BUFFER_ARGUMENT);
    let buffer = b.load(Access::new(Space::Constant, 8), Type::B64, argument);
    let header = Place::new(buffer, Access::new(Space::Global, 4));
    let size = header.offset(b, 4).load(b, DWORD)[0];
    let counter =
        Place::new(buffer, Access { ordering: Ordering::Relaxed, scope: Scope::Agent, ..header.access });

    // A record that does not fit must not count, so this is no plain addition.
    let (first, no) = (counter.load(b, DWORD)[0], b.bool(false));
    let found = do_while(b, &[first, no], &mut |b, state| {
        let (used, end) = (state[0], b.op_imm(Op::IAdd, state[0], bytes));
        let has_room = b.icmp(IntCond::Ule, end, size);
        let seen = if_then(b, has_room, &[used], &mut |b| {
            single(counter.atomic(b, AtomicOp::CompareSwap, &[used, end]))
        })[0];
        (Parts::from_slice(&[seen, has_room]), b.icmp(IntCond::Ne, seen, used))
    });
    let offset = b.resize(found[0], Type::B64, false);
    (header.offset(b, HEADER_BYTES).advance(b, offset, 4), found[1])
}
