//! The place in the source of each instruction of an object.

use crate::text::printable;
use crate::{PlaceId, Table};

#[derive(Clone, Debug, Default)]
pub struct Lines {
    pub table: Table,
    /// By ascending address.
    pub sequences: Vec<Sequence>,
}

/// A run of code. In what is written it is one function, and all its places have the same outermost subprogram.
#[derive(Clone, Debug, Default)]
pub struct Sequence {
    pub address: u64,
    pub size: u64,
    /// By ascending offset.
    pub rows: Vec<Row>,
}

/// The instructions from this offset in their sequence, up to the next row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    pub offset: u64,
    pub place: PlaceId,
}

impl Lines {
    pub fn place_at(&self, address: u64) -> Option<PlaceId> {
        let sequence = self.sequences[..self.sequences.partition_point(|it| it.address <= address)].last()?;
        let (offset, rows) = (address - sequence.address, &sequence.rows);
        let row = rows[..rows.partition_point(|row| row.offset <= offset)].last()?;
        (offset < sequence.size).then_some(row.place)
    }

    /// Such as `k.cl:3:12 in scale, inlined at k.cl:9:5 in main`. Frames without a line are left out.
    pub fn describe(&self, address: u64) -> Option<String> {
        let frames = self.table.frames(self.place_at(address)?).filter(|place| place.line != 0);
        let frames = Vec::from_iter(frames.map(|place| {
            let mut text = format!("{}:{}", printable(&self.table[place.file].name), place.line);
            if place.column != 0 {
                text += &format!(":{}", place.column);
            }
            match &*self.table[place.subprogram].name {
                "" => text,
                name => format!("{text} in {}", printable(name)),
            }
        }));
        (!frames.is_empty()).then(|| frames.join(", inlined at "))
    }
}
