//! Files, functions and places in the source. Equal ones have one id.

use std::collections::BTreeMap;
use std::ops::{Index, Range};
use std::sync::Arc;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::MAX_FRAMES;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileId(u32);
entity_impl!(FileId, "file");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SubprogramId(u32);
entity_impl!(SubprogramId, "subprogram");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PlaceId(u32);
entity_impl!(PlaceId, "place");

#[derive(Clone, Debug, Default)]
pub struct File {
    /// Empty if it is not known.
    pub directory: String,
    pub name: String,
    /// The source, if it is embedded.
    pub text: Option<Arc<str>>,
}

impl File {
    /// Whether the name does not count from the directory. The file may be from another system.
    pub(crate) fn is_absolute(name: &str) -> bool {
        matches!(name.as_bytes(), [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..])
    }

    pub fn path(&self) -> String {
        match self.directory.is_empty() || File::is_absolute(&self.name) {
            true => self.name.clone(),
            false => format!("{}/{}", self.directory.trim_end_matches('/'), self.name),
        }
    }

    /// The last part of the path.
    pub fn short_name(&self) -> &str {
        self.name.rsplit(['/', '\\']).next().unwrap_or_default()
    }
}

/// A function of the source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Subprogram {
    pub name: Arc<str>,
    /// Its symbol, if that is another name.
    pub linkage_name: Option<Arc<str>>,
    /// The file and the line of its definition.
    pub start: Option<(FileId, u32)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: FileId,
    /// This and the column count from 1, and are 0 if there is none.
    pub line: u32,
    pub column: u32,
    pub subprogram: SubprogramId,
    /// The call that this copy of the subprogram replaces.
    pub inlined_at: Option<PlaceId>,
}

#[derive(Clone, Debug, Default)]
pub struct Table {
    files: PrimaryMap<FileId, File>,
    subprograms: PrimaryMap<SubprogramId, Subprogram>,
    /// Each with the number of its frames.
    places: PrimaryMap<PlaceId, (Place, usize)>,
    file_ids: FxHashMap<String, FileId>,
    subprogram_ids: FxHashMap<Subprogram, SubprogramId>,
    place_ids: FxHashMap<Place, PlaceId>,
}

/// DWARF ends a string at the first NUL.
fn without_nul<T: AsRef<str> + From<String>>(text: T) -> T {
    if text.as_ref().contains('\0') { text.as_ref().replace('\0', " ").into() } else { text }
}

impl Table {
    /// A path names one file, so a second text under the same path gets a number after its name.
    pub fn add_file(&mut self, file: File) -> FileId {
        let name = if file.name.is_empty() { "<unknown>".into() } else { without_nul(file.name) };
        let text = file.text.filter(|text| !text.is_empty()).map(without_nul);
        let mut file = File { directory: without_nul(file.directory), name, text };
        while let Some(&id) = self.file_ids.get(&file.path()) {
            match (&mut self.files[id].text, &file.text) {
                (Some(known), Some(text)) if known != text => {
                    file.name += &format!(" ({})", self.files.len() + 1)
                }
                (known, _) => {
                    *known = known.take().or(file.text);
                    return id;
                }
            }
        }
        self.file_ids.insert(file.path(), self.files.next_key());
        self.files.push(file)
    }

    pub fn add_subprogram(&mut self, Subprogram { name, linkage_name, start }: Subprogram) -> SubprogramId {
        let linkage_name = linkage_name.filter(|other| !other.is_empty() && *other != name).map(without_nul);
        let subprogram = Subprogram { name: without_nul(name), linkage_name, start };
        *self.subprogram_ids.entry(subprogram).or_insert_with_key(|new| self.subprograms.push(new.clone()))
    }

    pub fn add_place(&mut self, mut place: Place) -> PlaceId {
        let frames = match place.inlined_at.map(|call| self.places[call]) {
            Some((call, MAX_FRAMES)) => {
                place.inlined_at = call.inlined_at;
                MAX_FRAMES
            }
            Some((_, frames)) => frames + 1,
            None => 1,
        };
        *self.place_ids.entry(place).or_insert_with(|| self.places.push((place, frames)))
    }

    pub fn files(&self) -> impl Iterator<Item = (FileId, &File)> {
        self.files.iter()
    }

    /// The place, and then each call that it was inlined at.
    pub fn frames(&self, place: PlaceId) -> impl Iterator<Item = &Place> {
        std::iter::successors(Some(&self[place]), |place| Some(&self[place.inlined_at?]))
    }
}

impl Index<FileId> for Table {
    type Output = File;

    fn index(&self, id: FileId) -> &File {
        &self.files[id]
    }
}

impl Index<SubprogramId> for Table {
    type Output = Subprogram;

    fn index(&self, id: SubprogramId) -> &Subprogram {
        &self.subprograms[id]
    }
}

impl Index<PlaceId> for Table {
    type Output = Place;

    fn index(&self, id: PlaceId) -> &Place {
        &self.places[id].0
    }
}

/// Copies places from one table, always into the same other one.
pub struct Copier<'a> {
    from: &'a Table,
    files: SecondaryMap<FileId, Option<FileId>>,
    subprograms: SecondaryMap<SubprogramId, Option<SubprogramId>>,
}

impl<'a> Copier<'a> {
    pub fn new(from: &'a Table) -> Self {
        Copier { from, files: SecondaryMap::new(), subprograms: SecondaryMap::new() }
    }

    /// The copy of `place`, with its outermost frame inlined at `call`, which is in `to`.
    pub fn place(&mut self, place: PlaceId, call: Option<PlaceId>, to: &mut Table) -> PlaceId {
        let place = self.from[place];
        let inlined_at = place.inlined_at.map(|own| self.place(own, call, to)).or(call);
        let (subprogram, file) = (self.subprogram(place.subprogram, to), self.file(place.file, to));
        to.add_place(Place { file, subprogram, inlined_at, ..place })
    }

    fn file(&mut self, id: FileId, to: &mut Table) -> FileId {
        *self.files[id].get_or_insert_with(|| to.add_file(self.from[id].clone()))
    }

    fn subprogram(&mut self, id: SubprogramId, to: &mut Table) -> SubprogramId {
        let start = self.from[id].start.map(|(file, line)| (self.file(file, to), line));
        *self.subprograms[id]
            .get_or_insert_with(|| to.add_subprogram(Subprogram { start, ..self.from[id].clone() }))
    }
}

/// The place in the source of each part of an input.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    pub table: Table,
    /// By the first offset of a range: its end, and its place.
    ranges: BTreeMap<u32, (u32, PlaceId)>,
}

impl SourceMap {
    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    /// The range must not overlap another.
    pub fn insert(&mut self, offsets: Range<u32>, place: PlaceId) {
        self.ranges.insert(offsets.start, (offsets.end, place));
    }

    pub fn get(&self, offset: u32) -> Option<PlaceId> {
        let (_, &(end, place)) = self.ranges.range(..=offset).next_back()?;
        (offset < end).then_some(place)
    }

    /// Adds the map of an input whose offsets count from `base`.
    pub fn append(&mut self, other: &SourceMap, base: u32) {
        let mut copier = Copier::new(&other.table);
        for (&start, &(end, place)) in &other.ranges {
            let place = copier.place(place, None, &mut self.table);
            self.insert(base + start..base + end, place);
        }
    }
}
