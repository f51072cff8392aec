//! Ids, types, constants and the module's variables. Each is declared once, when it is first asked for.

use std::collections::HashMap;
use std::fmt::{self, Write};

use wavesmith_ir::Type;
use wavesmith_test_support::Scalar;

use crate::generate::Class;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Id(u32);

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

/// Operands, with spaces between them.
pub fn list(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    let mut text = String::new();
    items.into_iter().for_each(|item| _ = write!(text, "{item} "));
    text.pop();
    text
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Scalar(Class),
    Vector(Class, u32),
    Array(Box<Ty>, u32),
    Struct(Vec<Ty>),
}

impl From<Class> for Ty {
    fn from(class: Class) -> Ty {
        Ty::Scalar(class)
    }
}

impl Ty {
    /// A scalar for a count of 1.
    pub fn vector(class: Class, count: u32) -> Ty {
        if count == 1 { Ty::Scalar(class) } else { Ty::Vector(class, count) }
    }

    /// A scalar for one class.
    pub fn tuple(classes: &[Class]) -> Ty {
        match *classes {
            [class] => Ty::Scalar(class),
            _ => Ty::Struct(classes.iter().copied().map(Ty::Scalar).collect()),
        }
    }

    pub fn scalars(&self) -> u32 {
        match self {
            Ty::Scalar(_) => 1,
            Ty::Vector(_, count) => *count,
            Ty::Array(element, count) => element.scalars() * count,
            Ty::Struct(members) => members.iter().map(Ty::scalars).sum(),
        }
    }

    /// Of a vector or an array.
    pub fn element(&self) -> Option<Ty> {
        match self {
            Ty::Vector(class, _) => Some(Ty::Scalar(*class)),
            Ty::Array(element, _) => Some((**element).clone()),
            Ty::Scalar(_) | Ty::Struct(_) => None,
        }
    }

    pub fn members(&self) -> Vec<Ty> {
        match (self, self.element()) {
            (Ty::Struct(members), _) => members.clone(),
            (&(Ty::Vector(_, count) | Ty::Array(_, count)), Some(element)) => vec![element; count as usize],
            _ => Vec::new(),
        }
    }

    /// The indices that lead to one of the scalars, and its class.
    pub fn scalar(&self, mut index: u32) -> (Vec<u32>, Class) {
        let (mut path, mut ty) = (Vec::new(), self.clone());
        loop {
            if let Ty::Scalar(class) = ty {
                return (path, class);
            }
            let (members, mut position) = (ty.members(), 0);
            while let Some(rest) = index.checked_sub(members[position].scalars()) {
                (index, position) = (rest, position + 1);
            }
            path.push(position as u32);
            ty = members[position].clone();
        }
    }
}

#[derive(Default)]
pub struct Declarations {
    pub interface: Vec<Id>,
    pub annotations: String,
    pub text: String,
    last_id: u32,
    types: HashMap<Ty, Id>,
    /// By their text, or by a key.
    known: HashMap<String, Id>,
}

impl Declarations {
    pub fn fresh(&mut self) -> Id {
        self.last_id += 1;
        Id(self.last_id)
    }

    /// A declaration that nothing shares, so that it can be decorated.
    pub fn unique(&mut self, text: impl fmt::Display) -> Id {
        let id = self.fresh();
        _ = writeln!(self.text, "{id} = {text}");
        id
    }

    pub fn declare(&mut self, text: String) -> Id {
        self.once(&text, |declarations| declarations.unique(&text))
    }

    pub fn once(&mut self, key: &str, make: impl FnOnce(&mut Self) -> Id) -> Id {
        if let Some(&id) = self.known.get(key) {
            return id;
        }
        let id = make(self);
        self.known.insert(key.to_owned(), id);
        id
    }

    pub fn decorate(&mut self, id: Id, decoration: impl fmt::Display) {
        _ = writeln!(self.annotations, "OpDecorate {id} {decoration}");
    }

    /// A `Block` of members at these offsets.
    pub fn block(&mut self, members: &[(Id, u32)]) -> Id {
        let id = self.unique(format_args!("OpTypeStruct {}", list(members.iter().map(|member| member.0))));
        self.decorate(id, "Block");
        for (index, (_, offset)) in members.iter().enumerate() {
            _ = writeln!(self.annotations, "OpMemberDecorate {id} {index} Offset {offset}");
        }
        id
    }

    pub fn ty(&mut self, ty: &Ty) -> Id {
        if let Some(&id) = self.types.get(ty) {
            return id;
        }
        let text = match ty {
            Ty::Scalar(Class::BOOL) => "OpTypeBool".to_owned(),
            Ty::Scalar(Class::Int(ty)) => format!("OpTypeInt {} 0", ty.bits()),
            Ty::Scalar(Class::Float(ty)) => format!("OpTypeFloat {}", ty.bits()),
            &Ty::Vector(class, count) => format!("OpTypeVector {} {count}", self.ty(&class.into())),
            Ty::Array(element, count) => {
                format!("OpTypeArray {} {}", self.ty(element), self.integer(Type::B32, (*count).into()))
            }
            Ty::Struct(members) => format!("OpTypeStruct {}", list(members.iter().map(|it| self.ty(it)))),
        };
        let id = self.unique(text);
        self.types.insert(ty.clone(), id);
        id
    }

    pub fn pointer(&mut self, storage: &str, pointee: Id) -> Id {
        self.declare(format!("OpTypePointer {storage} {pointee}"))
    }

    pub fn variable(&mut self, storage: &str, pointee: Id, initializer: Option<Id>) -> Id {
        let pointer = self.pointer(storage, pointee);
        let id = self.unique(format_args!("OpVariable {pointer} {storage} {}", list(initializer)));
        self.interface.push(id);
        id
    }

    pub fn integer(&mut self, ty: Type, bits: u64) -> Id {
        let id = self.ty(&Class::Int(ty).into());
        self.declare(match (ty, bits) {
            (Type::Bool, 0) => format!("OpConstantFalse {id}"),
            (Type::Bool, _) => format!("OpConstantTrue {id}"),
            _ => format!("OpConstant {id} {bits}"),
        })
    }

    /// `None` for an infinity or a NaN, which have no decimal form.
    pub fn constant(&mut self, class: Class, bits: u64) -> Option<Id> {
        let Class::Float(ty) = class else { return Some(self.integer(class.ty(), bits)) };
        let (value, id) = (Scalar::Float(ty.bytes() as usize).to_f64(bits), self.ty(&class.into()));
        value.is_finite().then(|| self.declare(format!("OpConstant {id} {value:e}")))
    }

    /// A constant with these bits in its scalars, if each has a decimal form.
    pub fn composite(&mut self, ty: &Ty, mut bits: &[u64]) -> Option<Id> {
        let id = self.ty(ty);
        match ty {
            _ if bits.iter().all(|&bits| bits == 0) => Some(self.declare(format!("OpConstantNull {id}"))),
            &Ty::Scalar(class) => self.constant(class, bits[0]),
            _ => {
                let part = |member: Ty| self.composite(&member, bits.split_off(..member.scalars() as usize)?);
                let parts: Vec<Id> = ty.members().into_iter().map(part).collect::<Option<_>>()?;
                Some(self.declare(format!("OpConstantComposite {id} {}", list(parts))))
            }
        }
    }

    pub fn undef(&mut self, ty: &Ty) -> Id {
        let id = self.ty(ty);
        self.declare(format!("OpUndef {id}"))
    }
}
