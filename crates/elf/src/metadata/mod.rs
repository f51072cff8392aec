//! The tree of maps, arrays and scalars that both ABIs keep in a note: MessagePack in an object,
//! YAML in assembly.

mod msgpack;
mod schema;
mod yaml;

pub(crate) use schema::{Field, keywords, record};

/// A node of a metadata document. Strings are borrowed from the typed model or from the file.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value<'a> {
    Bool(bool),
    UInt(u64),
    Str(&'a str),
    Array(Vec<Value<'a>>),
    Map(Vec<(Value<'a>, Value<'a>)>),
    /// Nil, a float, a negative number or bytes. No key that we read holds one.
    Other,
}

impl<'a> Value<'a> {
    /// The entry of a map.
    pub fn get(&self, key: &str) -> Option<&Value<'a>> {
        let Value::Map(entries) = self else { return None };
        entries
            .iter()
            .find(|(name, _)| matches!(name, Value::Str(name) if *name == key))
            .map(|entry| &entry.1)
    }
}
