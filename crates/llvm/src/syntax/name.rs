//! Names.

use std::borrow::Cow;
use std::fmt;

/// The name of a symbol, value, block or type, without its sigil or quotes. `%1` and `%"1"` differ.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    Number(u32),
    Text(Cow<'a, str>),
}

impl Name<'_> {
    /// Empty for a number.
    pub fn text(&self) -> &str {
        match self {
            Name::Number(_) => "",
            Name::Text(text) => text,
        }
    }

    /// As it stands in a symbol table.
    pub fn symbol(&self) -> String {
        match self {
            Name::Number(number) => format!("__unnamed_{number}"),
            Name::Text(text) => text.to_string(),
        }
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Name::Number(number) => number.fmt(f),
            Name::Text(text) => text.escape_debug().fmt(f),
        }
    }
}
