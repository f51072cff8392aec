//! Metadata nodes. A node's owner is 0 for the module, or one more than the index of a body.

use super::codes::{constant, metadata};
use super::stream::Record;
use super::unit::{Unit, signed, text};
use super::{File, damaged};
use crate::error::Result;
use crate::syntax::metadata::{Attachment, Item, Items, Node};
use crate::types::{Scalar, Ty, Types};

/// Marks the position of a named list among the module's, or that of a location among a function's instructions.
const UNNUMBERED: u32 = 1 << 31;

pub fn named_list(index: usize) -> Node {
    Node { owner: 0, position: index as u32 | UNNUMBERED }
}

pub fn location(body: u32, index: usize) -> Node {
    Node { owner: body + 1, position: index as u32 | UNNUMBERED }
}

/// How a field is stored, and in which operand.
#[derive(Clone, Copy)]
enum Field {
    Number(usize),
    Reference(usize),
    /// One more than a reference, or 0 for none.
    Optional(usize),
}

/// A kind of node, with the fields that anyone asks for.
fn layout(code: u32) -> (&'static str, &'static [(&'static str, Field)]) {
    use Field::*;
    match code {
        metadata::LOCATION => (
            "DILocation",
            &[
                ("line", Number(1)),
                ("column", Number(2)),
                ("scope", Reference(3)),
                ("inlinedAt", Optional(4)),
            ],
        ),
        metadata::FILE => (
            "DIFile",
            &[
                ("filename", Optional(1)),
                ("directory", Optional(2)),
                ("checksum", Optional(4)),
                ("source", Optional(5)),
            ],
        ),
        metadata::COMPILE_UNIT => {
            ("DICompileUnit", &[("language", Number(1)), ("file", Optional(2)), ("producer", Optional(3))])
        }
        metadata::SUBPROGRAM => (
            "DISubprogram",
            &[
                ("scope", Optional(1)),
                ("name", Optional(2)),
                ("linkageName", Optional(3)),
                ("file", Optional(4)),
                ("line", Number(5)),
                ("scopeLine", Number(7)),
                ("unit", Optional(12)),
            ],
        ),
        metadata::LEXICAL_BLOCK => (
            "DILexicalBlock",
            &[("scope", Optional(1)), ("file", Optional(2)), ("line", Number(3)), ("column", Number(4))],
        ),
        metadata::LEXICAL_BLOCK_FILE => (
            "DILexicalBlockFile",
            &[("scope", Optional(1)), ("file", Optional(2)), ("discriminator", Number(3))],
        ),
        metadata::NAMESPACE => ("DINamespace", &[("scope", Optional(1)), ("name", Optional(2))]),
        _ => ("", &[]),
    }
}

/// Those of the location that follows an instruction.
const INSTRUCTION_LOCATION: &[(&str, Field)] = &[
    ("line", Field::Number(0)),
    ("column", Field::Number(1)),
    ("scope", Field::Optional(2)),
    ("inlinedAt", Field::Optional(3)),
];

impl File<'_> {
    /// A node comes from a body that has been decoded.
    fn owner(&self, owner: u32) -> &Unit {
        owner.checked_sub(1).and_then(|body| self.function(body).ok()).unwrap_or(&self.unit)
    }

    /// The metadata that has this number within an owner.
    fn node(&self, owner: u32, number: u64, at: u32) -> Result<Node> {
        match number.checked_sub(self.unit.metadata.len() as u64) {
            None => Ok(Node { owner: 0, position: number as u32 }),
            Some(own) if owner != 0 && own < self.owner(owner).metadata.len() as u64 => {
                Ok(Node { owner, position: own as u32 })
            }
            Some(_) => Err(damaged(at, "metadata is not defined")),
        }
    }

    /// Also gives its operands.
    fn node_record(&self, node: Node) -> (Record, &[u64]) {
        let (unit, index) = (self.owner(node.owner), (node.position & !UNNUMBERED) as usize);
        let record = match node.owner {
            _ if node.position < UNNUMBERED => unit.metadata[index],
            0 => unit.named_metadata[index].1,
            _ => unit.instructions[index],
        };
        (
            record,
            if record.code == metadata::STRINGS && node.position < UNNUMBERED {
                &[]
            } else {
                record.of(&unit.operands)
            },
        )
    }

    /// `pairs` has a kind and a node for each.
    pub(super) fn attachments<'f>(
        &'f self,
        owner: u32,
        pairs: &[u64],
        at: u32,
        attachments: &mut Vec<Attachment<'f>>,
    ) -> Result<()> {
        for &[kind, node] in pairs.as_chunks().0 {
            let name = self
                .metadata_kinds
                .get(&kind)
                .ok_or_else(|| damaged(at, "a kind of metadata is not defined"))?;
            attachments.push(Attachment { name, node: self.node(owner, node, at)?, at });
        }
        Ok(())
    }

    pub(super) fn item(&self, owner: u32, number: u64, at: u32) -> Result<Item<'_>> {
        let node = self.node(owner, number, at)?;
        let (record, operands) = self.node_record(node);
        Ok(match (record.code, operands) {
            (metadata::STRINGS, _) => {
                Item::String(String::from_utf8_lossy(&self.bytes[record.start as usize..record.end as usize]))
            }
            (metadata::STRING, letters) => Item::String(text(letters).into()),
            (metadata::VALUE, &[_, value]) => self.number(value).unwrap_or(Item::Other),
            _ => Item::Node(node),
        })
    }

    /// The constants that metadata names are all the module's.
    fn number(&self, value: u64) -> Option<Item<'_>> {
        let &(ty, record) =
            self.unit.constants.get(usize::try_from(value).ok()?.checked_sub(self.symbols.len())?)?;
        let Ty::Scalar(scalar) = self.types.get(ty as usize)?.1? else { return None };
        Some(match (scalar, record.code, record.of(&self.unit.operands)) {
            (Scalar::Int(_), constant::NULL, _) => Item::Integer(0),
            (Scalar::Int(1), constant::INTEGER, &[number]) => Item::Integer(signed(number) & 1),
            (Scalar::Int(_), constant::INTEGER, &[number]) => Item::Integer(signed(number)),
            (Scalar::Float, constant::NULL, _) => Item::Float(0.0),
            (Scalar::Float, constant::FLOAT, &[bits]) => Item::Float(f32::from_bits(bits as u32)),
            _ => return None,
        })
    }

    pub fn tuple(&self, node: Node) -> Result<Items<'_>> {
        let (Record { code, at, .. }, operands) = self.node_record(node);
        let bias = match code {
            metadata::NAMED_LIST => 0,
            metadata::TUPLE | metadata::DISTINCT_TUPLE => 1,
            _ => return Err(crate::Error::invalid(at, "expected a list of metadata")),
        };
        let item = |operand: &u64| {
            operand.checked_sub(bias).map_or(Ok(Item::Other), |it| self.item(node.owner, it, at))
        };
        operands.iter().map(item).collect()
    }

    pub fn first_type(&self, types: &mut Types, node: Node) -> Result<Ty> {
        let (Record { at, .. }, operands) = self.node_record(node);
        let first =
            self.node(node.owner, operands.first().map_or(u64::MAX, |first| first.wrapping_sub(1)), at)?;
        match self.node_record(first) {
            (Record { code: metadata::VALUE, .. }, &[ty, _]) => self.ty(types, ty, at),
            _ => Err(crate::Error::invalid(at, "expected a value in the metadata")),
        }
    }

    fn node_layout(&self, node: Node) -> (&'static str, &'static [(&'static str, Field)]) {
        if node.owner != 0 && node.position >= UNNUMBERED {
            return ("DILocation", INSTRUCTION_LOCATION);
        }
        layout(self.node_record(node).0.code)
    }

    pub fn field(&self, node: Node, name: &str) -> Option<Item<'_>> {
        let (record, operands) = self.node_record(node);
        let number = match self.node_layout(node).1.iter().find(|field| field.0 == name)?.1 {
            Field::Number(index) => return Some(Item::Integer(*operands.get(index)? as i64)),
            Field::Reference(index) => *operands.get(index)?,
            Field::Optional(index) => operands.get(index)?.checked_sub(1)?,
        };
        self.item(node.owner, number, record.at).ok()
    }

    pub fn node_kind(&self, node: Node) -> &'static str {
        self.node_layout(node).0
    }

    pub fn node_offset(&self, node: Node) -> u32 {
        self.node_record(node).0.at
    }
}
