//! Addresses become access chains: loads, stores, atomics and barriers.

use anyhow::{Context, Result, bail, ensure};
use wavesmith_ir::op::{Access, AtomicOp, BufferAccess, Ordering, Scope, Space, SystemValue};
use wavesmith_ir::{Function, Op, Type, Value};

use super::variables::Storage;
use super::{Def, Id, Ty, Writer, list};
use crate::generate::Class;
use crate::layout::{self, DESCRIPTOR_SPACING, POINTERS, Pointer, WORDS_OFFSET};

const DEVICE_SCOPE: u32 = 1;
const WORKGROUP_SCOPE: u32 = 2;
/// `AcquireRelease`, of buffers and of workgroup memory.
const FENCE_SEMANTICS: u32 = 0x8 | 0x40 | 0x100;

/// An entry of the table, or with `element` either it or the next.
#[derive(Clone, Copy, PartialEq)]
pub struct Descriptor {
    pub entry: u32,
    pub element: Option<Id>,
}

/// The object that an address lies in.
#[derive(Clone, Copy, PartialEq)]
pub enum Root {
    Arguments,
    Descriptors,
    Buffer(Descriptor),
    Variable { id: Id, storage: Storage, words: u32 },
}

/// An address: its object, and two offsets in bytes.
#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    pub root: Root,
    pub constant: u32,
    pub dynamic: Option<Id>,
}

impl From<Root> for Place {
    fn from(root: Root) -> Place {
        Place { root, constant: 0, dynamic: None }
    }
}

/// A pointer to what one load or store moves.
pub struct Piece {
    pub pointer: Id,
    pub ty: Ty,
    /// The scalar within it, if the access is for no more.
    pub inner: Option<u32>,
    pub operands: String,
}

impl Piece {
    pub fn new(pointer: Id, ty: Ty) -> Piece {
        Piece { pointer, ty, inner: None, operands: String::new() }
    }

    fn take<'a>(&self, values: &mut &'a [Value]) -> Result<&'a [Value]> {
        let count = if self.inner.is_some() { 1 } else { self.ty.scalars() };
        values.split_off(..count as usize).context("an access lacks values")
    }
}

impl Writer<'_, '_> {
    /// Writes `op` if it works on memory or gives an address, and tells whether it does.
    pub(super) fn memory_operation(&mut self, op: Op, args: &[Value], results: &[Value]) -> Result<bool> {
        let place = match op {
            Op::System(SystemValue::KernargPtr) => Root::Arguments.into(),
            // A pixel shader gets the address in two halves.
            Op::Concat if self.is_entry_point() && self.func[Function::ENTRY].params.contains(&args[0]) => {
                Root::Arguments.into()
            }
            Op::SlotAddr(slot) => self.slot(slot, results[0]).into(),
            Op::GlobalAddr(global) => self.global(global).into(),
            Op::PtrAdd => self.place(args[0]).and_then(|base| self.advanced(base, args[1]))?,
            _ => return self.access(op, args, results),
        };
        self.defs[results[0]] = Some(Def::Pointer(place));
        Ok(true)
    }

    fn access(&mut self, op: Op, args: &[Value], results: &[Value]) -> Result<bool> {
        match op {
            Op::Load(access) => self.load(self.place(args[0])?, access, results)?,
            Op::Store(access) => self.store(self.place(args[0])?, access, &args[1..])?,
            Op::Atomic(atomic, _) => self.atomic(self.place(args[0])?, atomic, &args[1..], results[0])?,
            Op::BufferLoad(buffer) | Op::BufferStore(buffer) | Op::BufferAtomic(_, buffer) => {
                let (place, access) = self.in_buffer(buffer, args)?;
                match op {
                    Op::BufferAtomic(atomic, _) => self.atomic(place, atomic, &args[7..], results[0])?,
                    Op::BufferStore(_) => self.store(place, access, &args[7..])?,
                    _ => self.load(place, access, results)?,
                }
            }
            Op::Fence(fence) => {
                let scope = if self.shared.case.is_pixel() || fence.scope > Scope::Workgroup {
                    DEVICE_SCOPE
                } else {
                    WORKGROUP_SCOPE
                };
                let operands = list([scope, FENCE_SEMANTICS].map(|value| self.u32(value)));
                self.effect(format_args!("OpMemoryBarrier {operands}"));
            }
            Op::Barrier => {
                let operands = list([WORKGROUP_SCOPE, WORKGROUP_SCOPE, 0].map(|value| self.u32(value)));
                self.effect(format_args!("OpControlBarrier {operands}"));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn place(&self, address: Value) -> Result<Place> {
        let Some(Def::Pointer(place)) = self.defs[address] else { bail!("{address} points into no object") };
        Ok(place)
    }

    pub(super) fn descriptor(&self, first: Value) -> Result<Descriptor> {
        let Some(Def::Descriptor(descriptor)) = self.defs[first] else { bail!("{first} is no descriptor") };
        Ok(descriptor)
    }

    fn in_buffer(&mut self, buffer: BufferAccess, args: &[Value]) -> Result<(Place, Access)> {
        ensure!(!buffer.indexed, "a structured buffer has no spelling");
        let place = self.advanced(Root::Buffer(self.descriptor(args[0])?).into(), args[5])?;
        Ok((self.advanced(place, args[6])?, Access::new(Space::Global, 1 << buffer.align_log2)))
    }

    fn advanced(&mut self, base: Place, offset: Value) -> Result<Place> {
        if let Some(bits) = self.func.as_constant(offset) {
            return Ok(Place { constant: base.constant.wrapping_add(bits as u32), ..base });
        }
        let mut sum = self.integer(offset)?;
        if self.func.ty(offset) != Type::B32 {
            sum = self.emit(Class::WORD, "UConvert", sum);
        }
        if let Some(earlier) = base.dynamic {
            sum = self.emit(Class::WORD, "IAdd", list([earlier, sum]));
        }
        Ok(Place { dynamic: Some(sum), ..base })
    }

    pub(super) fn with_constant(&mut self, opcode: &str, value: Id, constant: u32) -> Id {
        let constant = self.u32(constant);
        self.emit(Class::WORD, opcode, list([value, constant]))
    }

    /// The offset of `place`, in elements of `bytes` bytes.
    pub(super) fn index(&mut self, place: Place, bytes: u32) -> Id {
        let Some(mut index) = place.dynamic else { return self.u32(place.constant / bytes) };
        if place.constant != 0 {
            index = self.with_constant("IAdd", index, place.constant);
        }
        if bytes == 1 { index } else { self.with_constant("ShiftRightLogical", index, bytes.ilog2()) }
    }

    pub(super) fn chain(&mut self, storage: &str, pointee: Id, operands: &[Id]) -> Id {
        let pointer = self.shared.declarations.pointer(storage, pointee);
        self.emit_as(pointer, "AccessChain", list(operands))
    }

    pub(super) fn piece(&mut self, storage: &str, ty: Ty, operands: &[Id]) -> Piece {
        let pointee = self.ty(ty.clone());
        Piece::new(if let [whole] = *operands { whole } else { self.chain(storage, pointee, operands) }, ty)
    }

    /// What an access of `count` values of type `ty` moves.
    fn pieces(&mut self, place: Place, access: Access, ty: Type, count: u32) -> Result<Vec<Piece>> {
        let at = |index: u32| Place { constant: place.constant.wrapping_add(index * ty.bytes()), ..place };
        ensure!(
            ty == Type::B32 || matches!(place.root, Root::Buffer(_)),
            "only buffers hold other than words"
        );
        Ok(match place.root {
            Root::Buffer(descriptor) => {
                let is_vector = matches!(count, 2 | 4) && 1 << access.align_log2 >= count * ty.bytes();
                let element = Ty::vector(Class::Int(ty), if is_vector { count } else { 1 });
                let piece = |index| self.buffer_element(descriptor, at(index), &element, access.flags);
                (0..count / element.scalars()).map(piece).collect()
            }
            Root::Variable { id, storage, words } if place.dynamic.is_none() => {
                self.parts(id, storage, words, place.constant / 4, count)
            }
            Root::Variable { id, storage, words } => {
                (0..count).map(|index| self.indexed(id, storage, words, at(index))).collect::<Result<_>>()?
            }
            Root::Arguments => {
                let piece = |index| {
                    let word = Place { constant: at(index).constant.wrapping_sub(WORDS_OFFSET), ..place };
                    let operands = [self.push_constants(), self.u32(1), self.index(word, 4)];
                    self.piece("PushConstant", Class::WORD.into(), &operands)
                };
                (0..count).map(piece).collect()
            }
            Root::Descriptors => bail!("descriptors are only loaded"),
        })
    }

    fn load(&mut self, place: Place, access: Access, mut results: &[Value]) -> Result<()> {
        let buffer =
            |entry: layout::Descriptor| Root::Buffer(Descriptor { entry: entry as u32, element: None });
        let def = match place.root {
            Root::Arguments if place.constant < WORDS_OFFSET => {
                Def::Pointer(Place::from(match POINTERS[place.constant as usize / 8] {
                    Pointer::Records => buffer(layout::Descriptor::RawRecords),
                    Pointer::Input => buffer(layout::Descriptor::WholeInput),
                    Pointer::Counters => buffer(layout::Descriptor::Counters),
                    Pointer::Descriptors => Root::Descriptors,
                }))
            }
            Root::Descriptors => {
                let element =
                    place.dynamic.map(|_| self.index(Place { constant: 0, ..place }, DESCRIPTOR_SPACING));
                element.iter().for_each(|&element| self.shared.declarations.decorate(element, "NonUniform"));
                Def::Descriptor(Descriptor { entry: place.constant / DESCRIPTOR_SPACING, element })
            }
            _ => {
                for piece in self.pieces(place, access, self.func.ty(results[0]), results.len() as u32)? {
                    let (Piece { pointer, ty, inner, operands }, own) = (&piece, piece.take(&mut results)?);
                    let loaded = match access.ordering {
                        Ordering::NotAtomic => {
                            self.emit(ty.clone(), "Load", format_args!("{pointer} {operands}"))
                        }
                        _ => self.emit_atomic(ty.clone(), "AtomicLoad", *pointer, &[]),
                    };
                    match inner.map(|index| ty.scalar(index)).filter(|(path, _)| !path.is_empty()) {
                        Some((path, class)) => {
                            let id =
                                self.emit(class, "CompositeExtract", format_args!("{loaded} {}", list(path)));
                            self.define(own[0], id, class);
                        }
                        None => self.take_apart(loaded, ty, own),
                    }
                }
                return Ok(());
            }
        };
        self.defs[results[0]] = Some(def);
        Ok(())
    }

    fn store(&mut self, place: Place, access: Access, mut values: &[Value]) -> Result<()> {
        // The variable's initializer stands for its first store.
        if matches!(place.root, Root::Variable { id, .. } if self.initialized.remove(&id)) {
            return Ok(());
        }
        for piece in self.pieces(place, access, self.func.ty(values[0]), values.len() as u32)? {
            let (Piece { pointer, ty, inner, operands }, own) = (&piece, piece.take(&mut values)?);
            let value = match inner.map(|index| ty.scalar(index)).filter(|(path, _)| !path.is_empty()) {
                Some((path, class)) => {
                    let parts = [self.operand(own[0], class)?, self.emit(ty.clone(), "Load", pointer)];
                    self.emit(ty.clone(), "CompositeInsert", format_args!("{} {}", list(parts), list(path)))
                }
                None => self.construct(ty, own)?,
            };
            if access.ordering == Ordering::NotAtomic {
                self.effect(format_args!("OpStore {pointer} {value} {operands}"));
            } else {
                let relaxed = list([DEVICE_SCOPE, 0].map(|value| self.u32(value)));
                self.effect(format_args!("OpAtomicStore {pointer} {relaxed} {value}"));
            }
        }
        Ok(())
    }

    /// Messages are ordered by barriers.
    fn emit_atomic(&mut self, ty: impl Into<Ty>, opcode: &str, pointer: Id, rest: &[Id]) -> Id {
        let head = [pointer, self.u32(DEVICE_SCOPE), self.u32(0)];
        self.emit(ty, opcode, list(head.iter().chain(rest)))
    }

    fn atomic(&mut self, place: Place, atomic: AtomicOp, args: &[Value], result: Value) -> Result<()> {
        let (opcode, ty) =
            (atomic_opcode(atomic).context("an atomic has no spelling")?, self.func.ty(result));
        let pieces = self.pieces(place, Access::new(Space::Global, ty.bytes()), ty, 1)?;
        let operands = match *args {
            [expected, new] => vec![self.u32(0), self.integer(new)?, self.integer(expected)?],
            _ => vec![self.integer(args[0])?],
        };
        let old = self.emit_atomic(Class::Int(ty), opcode, pieces[0].pointer, &operands);
        self.define(result, old, Class::Int(ty));
        Ok(())
    }
}

pub fn atomic_opcode(atomic: AtomicOp) -> Option<&'static str> {
    Some(match atomic {
        AtomicOp::Swap => "AtomicExchange",
        AtomicOp::CompareSwap => "AtomicCompareExchange",
        AtomicOp::Add => "AtomicIAdd",
        AtomicOp::Sub => "AtomicISub",
        AtomicOp::And => "AtomicAnd",
        AtomicOp::Or => "AtomicOr",
        AtomicOp::Xor => "AtomicXor",
        AtomicOp::SMin => "AtomicSMin",
        AtomicOp::SMax => "AtomicSMax",
        AtomicOp::UMin => "AtomicUMin",
        AtomicOp::UMax => "AtomicUMax",
        _ => return None,
    })
}
