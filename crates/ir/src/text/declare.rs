//! Declares enums, flags and records together with their text form.

use std::fmt::Write;

use cranelift_entity::EntityRef;

use super::{Parsed, Token, Tokens};
use crate::assembly::AssemblyId;
use crate::{Block, FuncId, GlobalId, Slot, Symbol};

/// Something that prints, and parses back to an equal value.
pub trait Text: Sized {
    fn print(&self, out: &mut String);
    fn parse(tokens: &mut Tokens) -> Parsed<Self>;
}

pub fn to_text(value: &impl Text) -> String {
    let mut out = String::new();
    value.print(&mut out);
    out
}

/// The counterpart of `Tokens::after_dot`.
pub fn print_after_dot<T: Text>(value: &T, out: &mut String) {
    let text = to_text(value);
    if !text.starts_with('{') {
        out.push('.');
    }
    out.push_str(&text);
}

/// An enum whose variants are words. The first is the default.
#[macro_export]
macro_rules! named_enum {
    ($(#[$meta:meta])* $vis:vis enum $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        $vis enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant),*];

            pub fn name(self) -> &'static str {
                [$($text),*][self as usize]
            }

            pub fn from_name(name: &str) -> Option<$name> {
                $name::ALL.iter().copied().find(|variant| variant.name() == name)
            }
        }

        impl Default for $name {
            fn default() -> $name {
                $name::ALL[0]
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str(self.name())
            }
        }

        impl $crate::text::Text for $name {
            fn print(&self, out: &mut String) {
                out.push_str(self.name());
            }

            fn parse(tokens: &mut $crate::text::Tokens) -> $crate::text::Parsed<$name> {
                let found = $name::from_name(tokens.peek_text());
                let variant = found.ok_or_else(|| tokens.expected(&format!("one of {}", [$($text),*].join(", "))))?;
                tokens.advance();
                Ok(variant)
            }
        }
    };
}

/// A set of flags, written `a|b` or `none`.
#[macro_export]
macro_rules! named_flags {
    ($(#[$meta:meta])* $vis:vis struct $name:ident: $bits:ty { $($(#[$($doc:tt)*])* $flag:ident = $text:literal,)* }) => {
        $crate::text::bitflags::bitflags! {
            $(#[$meta])*
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            $vis struct $name: $bits {
                $($(#[$($doc)*])* const $flag = 1 << $name::position($text);)*
            }
        }

        impl $name {
            const WORDS: &[&str] = &[$($text),*];

            const fn position(word: &str) -> usize {
                let mut index = 0;
                while !$name::WORDS[index].eq_ignore_ascii_case(word) {
                    index += 1;
                }
                index
            }

            pub fn from_word(word: &str) -> Option<$name> {
                $name::WORDS.iter().position(|&known| known == word).map(|bit| $name::from_bits_retain(1 << bit))
            }
        }

        impl $crate::text::Text for $name {
            fn print(&self, out: &mut String) {
                let words: Vec<_> = self.iter().map(|flag| $name::WORDS[flag.bits().ilog2() as usize]).collect();
                out.push_str(&if words.is_empty() { "none".to_owned() } else { words.join("|") });
            }

            fn parse(tokens: &mut $crate::text::Tokens) -> $crate::text::Parsed<$name> {
                let mut flags = $name::empty();
                let mut more = !tokens.eat("none");
                while more {
                    let word = tokens.word()?;
                    flags |= $name::from_word(word).ok_or_else(|| tokens.error(format!("unknown flag `{word}`")))?;
                    more = tokens.eat("|");
                }
                Ok(flags)
            }
        }
    };
}

/// A struct with public fields, written `{a=1 b=2}` without the fields that have their default.
#[macro_export]
macro_rules! owning_record {
    ($(#[$meta:meta])* $vis:vis struct $name:ident { $($(#[$doc:meta])* $field:ident: $ty:ty,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
        $vis struct $name { $($(#[$doc])* pub $field: $ty,)* }

        impl $crate::text::Text for $name {
            fn print(&self, out: &mut String) {
                let (default, mut fields) = ($name::default(), Vec::new());
                $(if self.$field != default.$field {
                    fields.push(format!("{}={}", stringify!($field), $crate::text::to_text(&self.$field)));
                })*
                out.push_str(&format!("{{{}}}", fields.join(" ")));
            }

            fn parse(tokens: &mut $crate::text::Tokens) -> $crate::text::Parsed<$name> {
                let mut record = $name::default();
                tokens.expect("{")?;
                while !tokens.eat("}") {
                    match tokens.word()? {
                        $(stringify!($field) => record.$field = tokens.expect("=").and_then(|()| tokens.parse())?,)*
                        other => return Err(tokens.error(format!("unknown field `{other}`"))),
                    }
                }
                Ok(record)
            }
        }
    };
}

/// As `owning_record!`, for a small struct that is `Copy`.
#[macro_export]
macro_rules! record {
    ($($item:tt)*) => { $crate::owning_record! { #[derive(Copy)] $($item)* } };
}

/// `Text` for a type that prints as it is displayed.
macro_rules! displayed_text {
    ($($ty:ty),*: |$tokens:ident| $parse:expr) => {$(
        impl Text for $ty {
            fn print(&self, out: &mut String) {
                out.push_str(&self.to_string());
            }

            fn parse($tokens: &mut Tokens) -> Parsed<$ty> {
                $parse
            }
        }
    )*};
}

displayed_text!(u8, u16, u32, u64, i32, i64: |tokens| tokens.integer());
displayed_text!(bool: |it| if it.eat("true") { Ok(true) } else { it.expect("false").map(|()| false) });
displayed_text!(Block: |tokens| tokens.numbered("b").map(Block::new));
displayed_text!(FuncId: |tokens| tokens.numbered("f").map(FuncId::new));
displayed_text!(GlobalId: |tokens| tokens.numbered("g").map(GlobalId::new));
displayed_text!(Symbol: |it| {
    if it.peek_text().starts_with('f') { it.parse().map(Symbol::Function) } else { it.parse().map(Symbol::Global) }
});
displayed_text!(AssemblyId: |tokens| tokens.numbered("a").map(AssemblyId::new));
displayed_text!(Slot: |tokens| tokens.numbered("slot").map(Slot::new));

impl Tokens<'_> {
    /// The number in a name such as `b7`.
    pub fn numbered(&mut self, prefix: &str) -> Parsed<usize> {
        let number = self.peek_text().strip_prefix(prefix).and_then(|digits| digits.parse::<u32>().ok());
        let number = number.filter(|&number| number < u32::MAX);
        let number = number.ok_or_else(|| self.expected(&format!("a name like `{prefix}0`")))?;
        self.advance();
        Ok(number as usize)
    }
}

impl<T: Text> Text for Option<T> {
    fn print(&self, out: &mut String) {
        match self {
            Some(value) => value.print(out),
            None => out.push_str("none"),
        }
    }

    fn parse(tokens: &mut Tokens) -> Parsed<Option<T>> {
        if tokens.eat("none") { Ok(None) } else { tokens.parse().map(Some) }
    }
}

impl<T: Text, const N: usize> Text for [T; N] {
    fn print(&self, out: &mut String) {
        out.push_str(&format!("[{}]", self.each_ref().map(to_text).join(", ")));
    }

    fn parse(tokens: &mut Tokens) -> Parsed<[T; N]> {
        tokens.expect("[")?;
        let items = tokens.list("]", T::parse)?;
        items.try_into().map_err(|_| tokens.error(format!("expected {N} items")))
    }
}

/// Bytes in quotes, with `\HH` for any that is not plain ASCII.
impl Text for Vec<u8> {
    fn print(&self, out: &mut String) {
        out.push('"');
        for &byte in self {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => out.push(byte.into()),
                _ => _ = write!(out, "\\{byte:02x}"),
            }
        }
        out.push('"');
    }

    fn parse(tokens: &mut Tokens) -> Parsed<Vec<u8>> {
        let quoted = tokens.take(Token::Quoted, "a string")?;
        let mut pieces = quoted[1..quoted.len() - 1].split('\\');
        let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
        for piece in pieces {
            let (hex, rest) = piece.split_at(2);
            bytes.extend(u8::from_str_radix(hex, 16));
            bytes.extend(rest.as_bytes());
        }
        Ok(bytes)
    }
}

impl Text for String {
    fn print(&self, out: &mut String) {
        self.as_bytes().to_vec().print(out);
    }

    fn parse(tokens: &mut Tokens) -> Parsed<String> {
        String::from_utf8(tokens.parse()?).map_err(|_| tokens.error("a name must be UTF-8"))
    }
}
