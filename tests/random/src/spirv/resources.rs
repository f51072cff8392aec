//! Each entry of the descriptor table is the binding of that number, and the arguments are the push constants.

use wavesmith_ir::Type;
use wavesmith_ir::op::MemFlags;

use super::memory::{Descriptor, Piece, Place};
use super::{Declarations, Id, Ty, Writer, list};
use crate::generate::Class;
use crate::layout::{self, Pointer, UNIFORM_WORDS, WORDS_OFFSET};

impl Writer<'_, '_> {
    /// The address of the input, and the uniform words.
    pub(super) fn push_constants(&mut self) -> Id {
        self.shared.declarations.once("push constants", |declarations| {
            let [address, word] = [Type::B64, Type::B32].map(|ty| declarations.ty(&Class::Int(ty).into()));
            let length = declarations.integer(Type::B32, UNIFORM_WORDS.into());
            let words = declarations.unique(format_args!("OpTypeArray {word} {length}"));
            declarations.decorate(words, "ArrayStride 4");
            let block = declarations.block(&[(address, 8 * Pointer::Input as u32), (words, WORDS_OFFSET)]);
            declarations.variable("PushConstant", block, None)
        })
    }

    /// The start of an access chain to a descriptor. `ty` declares its type, once for each `view`.
    pub(super) fn binding(
        &mut self,
        Descriptor { entry, element }: Descriptor,
        storage: &str,
        view: &str,
        ty: impl FnOnce(&mut Declarations) -> Id,
    ) -> Vec<Id> {
        let is_pair = layout::starts_pair(entry);
        let variable = self.shared.declarations.once(&format!("{view} at {entry}"), |declarations| {
            let mut ty = ty(declarations);
            if is_pair {
                let two = declarations.integer(Type::B32, 2);
                ty = declarations.declare(format!("OpTypeArray {ty} {two}"));
            }
            let variable = declarations.variable(storage, ty, None);
            declarations.decorate(variable, "DescriptorSet 0");
            declarations.decorate(variable, format_args!("Binding {entry}"));
            if storage == "StorageBuffer" {
                let is_input = is_pair || entry == layout::Descriptor::WholeInput as u32;
                declarations.decorate(variable, if is_input { "NonWritable" } else { "Aliased" });
            }
            variable
        });
        [variable].into_iter().chain(is_pair.then(|| element.unwrap_or_else(|| self.u32(0)))).collect()
    }

    /// A buffer is declared once for each type of element.
    pub(super) fn buffer_element(
        &mut self,
        descriptor: Descriptor,
        place: Place,
        ty: &Ty,
        flags: MemFlags,
    ) -> Piece {
        let (element, bytes) = (self.ty(ty.clone()), ty.scalars() * ty.scalar(0).1.ty().bytes());
        if descriptor.entry == layout::Descriptor::WholeInput as u32 && self.choose("address", bytes, 4) == 0
        {
            let (wide, operands) = (Class::Int(Type::B64), [self.push_constants(), self.u32(0)]);
            let holder = self.piece("PushConstant", wide.into(), &operands).pointer;
            let offset = self.index(place, 1);
            let parts = [self.emit(wide, "Load", holder), self.emit(wide, "UConvert", offset)];
            let address = self.emit(wide, "IAdd", list(parts));
            let pointer = self.shared.declarations.pointer("PhysicalStorageBuffer", element);
            let pointer = self.emit_as(pointer, "ConvertUToPtr", address);
            return Piece { operands: format!("Aligned {bytes}"), ..Piece::new(pointer, ty.clone()) };
        }
        let is_coherent = flags == MemFlags::COHERENT;
        let view = format!("{}buffer of {element}", if is_coherent { "coherent " } else { "" });
        let mut operands = self.binding(descriptor, "StorageBuffer", &view, |declarations| {
            let array = declarations.unique(format_args!("OpTypeRuntimeArray {element}"));
            declarations.decorate(array, format_args!("ArrayStride {bytes}"));
            declarations.block(&[(array, 0)])
        });
        if is_coherent {
            let variable = operands[0];
            self.shared.declarations.once(&format!("coherent {variable}"), |declarations| {
                declarations.decorate(variable, "Coherent");
                variable
            });
        }
        operands.extend([self.u32(0), self.index(place, bytes)]);
        let pointer = self.chain("StorageBuffer", element, &operands);
        if descriptor.element.is_some() {
            self.shared.declarations.decorate(pointer, "NonUniform");
        }
        let operands = match flags {
            MemFlags::VOLATILE => "Volatile",
            MemFlags::NON_TEMPORAL => "Nontemporal",
            _ => "",
        };
        Piece { operands: operands.to_owned(), ..Piece::new(pointer, ty.clone()) }
    }
}
