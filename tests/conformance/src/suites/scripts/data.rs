//! How the numbers of a script lie in a buffer.

use anyhow::{Result, ensure};
use wavesmith_test_support::Scalar;

use super::format::TexelFormat;

/// The alignment that std140 gives to arrays, matrix columns and structures.
const STD140_ALIGNMENT: usize = 16;

#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    pub std140: bool,
    pub row_major: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub offset: usize,
    pub scalar: Scalar,
    /// Its place in its vector or column.
    pub component: usize,
}

/// One element of a buffer.
#[derive(Clone, Debug, Default)]
pub struct Element {
    /// In the order in which scripts list them.
    pub fields: Vec<Field>,
    /// The distance to the next element.
    pub stride: usize,
    pub alignment: usize,
    /// The format that reads it as a texel or a vertex attribute, if one does.
    pub format: Option<TexelFormat>,
}

impl Element {
    /// A scalar, a vector or a matrix.
    pub fn numbers(scalar: Scalar, columns: usize, rows: usize, rules: Rules) -> Element {
        let transposed = rules.row_major && columns > 1;
        let (vectors, length) = if transposed { (rows, columns) } else { (columns, rows) };
        let mut alignment = length.next_power_of_two() * scalar.size();
        if rules.std140 && columns > 1 {
            alignment = alignment.next_multiple_of(STD140_ALIGNMENT);
        }
        let field = |index: usize| {
            let (column, row) = (index / rows, index % rows);
            let (vector, place) = if transposed { (row, column) } else { (column, row) };
            Field { offset: vector * alignment + place * scalar.size(), scalar, component: row }
        };
        Element {
            fields: (0..columns * rows).map(field).collect(),
            stride: vectors * alignment,
            alignment,
            format: (columns == 1).then(|| TexelFormat::of_numbers(scalar, rows)),
        }
    }

    pub fn texel(format: TexelFormat) -> Element {
        let mut element = Element { alignment: 1, ..Element::default() };
        for (component, scalar) in format.scalars().into_iter().enumerate() {
            element.fields.push(Field { offset: element.stride, scalar, component });
            element.stride += scalar.size();
        }
        Element { format: Some(format), ..element }
    }

    /// As it lies in an array or, for a structure, anywhere.
    pub fn padded(self, rules: Rules) -> Element {
        let alignment = self.alignment.next_multiple_of(if rules.std140 { STD140_ALIGNMENT } else { 1 });
        Element { stride: self.stride.next_multiple_of(alignment), alignment, ..self }
    }

    /// Adds a member to a structure, at `offset` or else in the next place that suits it.
    pub fn add_member(&mut self, member: &Element, offset: Option<usize>) {
        let start = offset.unwrap_or(self.stride.next_multiple_of(member.alignment));
        self.fields
            .extend(member.fields.iter().map(|field| Field { offset: start + field.offset, ..*field }));
        // Only a lone vector leaves its padding to the next member.
        let is_vector = member.format.is_some() && member.fields.len() == 3;
        self.stride = start + if is_vector { member.stride / 4 * 3 } else { member.stride };
        self.alignment = self.alignment.max(member.alignment);
    }

    /// The fields of one element after another, from `offset` on.
    pub fn places(&self, offset: usize) -> impl Iterator<Item = Field> {
        (offset..).step_by(self.stride).flat_map(|start| {
            self.fields.iter().map(move |field| Field { offset: start + field.offset, ..*field })
        })
    }

    /// The bytes that hold whole elements with `count` numbers.
    pub fn bytes_for(&self, count: usize) -> usize {
        count.div_ceil(self.fields.len()) * self.stride
    }

    /// Lays out `values`, each of which `bits` turns into a number of its field's type.
    pub fn encode<T>(
        &self,
        values: impl ExactSizeIterator<Item = T>,
        bits: impl Fn(Scalar, T) -> Result<u64>,
    ) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.bytes_for(values.len())];
        for (field, value) in self.places(0).zip(values) {
            let size = field.scalar.size();
            bytes[field.offset..][..size].copy_from_slice(&bits(field.scalar, value)?.to_le_bytes()[..size]);
        }
        Ok(bytes)
    }
}

impl Field {
    pub fn read(self, bytes: &[u8]) -> Result<u64> {
        let (mut bits, size) = ([0; 8], self.scalar.size());
        ensure!(self.offset + size <= bytes.len(), "byte {} is outside the buffer", self.offset);
        bits[..size].copy_from_slice(&bytes[self.offset..][..size]);
        Ok(u64::from_le_bytes(bits))
    }
}

/// The program for which a script was written. The two read some things differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Amber,
    VkRunner,
}

impl Dialect {
    pub fn bits(self, scalar: Scalar, text: &str) -> Result<u64> {
        match (self, scalar) {
            (Dialect::VkRunner, Scalar::Float(size)) if text.starts_with("0x") => {
                Scalar::Unsigned(size).parse(text)
            }
            (Dialect::Amber, Scalar::Float(2)) => {
                // Amber cuts off what a half cannot hold.
                let single = Scalar::Float(4).parse(text)? as u32;
                Ok(scalar.nearest(f32::from_bits(single & !0x1fff).into()))
            }
            _ => scalar.parse(text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matrices_follow_the_rules() {
        let offsets = |std140, row_major| -> Vec<usize> {
            let matrix = Element::numbers(Scalar::Float(4), 3, 2, Rules { std140, row_major });
            matrix.fields.iter().map(|field| field.offset).collect()
        };
        assert_eq!(offsets(false, false), [0, 4, 8, 12, 16, 20]);
        assert_eq!(offsets(true, false), [0, 4, 16, 20, 32, 36]);
        assert_eq!(offsets(false, true), [0, 16, 4, 20, 8, 24]);
    }
}
