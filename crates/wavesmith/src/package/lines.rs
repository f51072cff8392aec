//! Follows each finished instruction back to its place in the source, through the calls that it was inlined at.

use rustc_hash::FxHashMap;
use wavesmith_debug::{Copier, File, Lines, Place, PlaceId, Row, Sequence, SourceMap, Subprogram, Table};
use wavesmith_elf::{Listing, Program};
use wavesmith_ir::{Inlinings, SourceLoc};

/// Where one function of the program came from.
pub(super) struct Provenance<'a> {
    pub map: &'a SourceMap,
    pub start: SourceLoc,
    /// One for each instruction.
    pub locs: &'a [SourceLoc],
}

/// `None` if no instruction has a place.
pub(super) fn collect<'a>(
    program: &Program,
    inlinings: &Inlinings,
    functions: impl Iterator<Item = Provenance<'a>>,
) -> Option<Box<Lines>> {
    let (mut lines, mut tracer) = (Lines::default(), None::<Tracer<'_>>);
    for (index, Provenance { map, start, locs }) in functions.enumerate() {
        let tracer = match &mut tracer {
            Some(tracer) if std::ptr::eq(tracer.map, map) => tracer,
            other => other.insert(Tracer {
                map,
                inlinings,
                copier: Copier::new(&map.table),
                known: FxHashMap::default(),
            }),
        };
        let (function, table) = (&program.functions[index], &mut lines.table);
        let (own, start) = (start, tracer.place(start, table));
        // What belongs to no instruction stands where its function does.
        let mut places =
            Vec::from_iter(locs.iter().map(|&loc| if loc == own { None } else { tracer.place(loc, table) }));
        let mut sequence = Sequence { size: function.code_bytes().into(), ..Sequence::default() };
        // Code from a library may have places although the function has none.
        let nowhere = |table: &mut Table| {
            let subprogram = table
                .add_subprogram(Subprogram { name: function.name.as_str().into(), ..Subprogram::default() });
            let file = table.add_file(File::default());
            table.add_place(Place { file, line: 0, column: 0, subprogram, inlined_at: None })
        };
        if let Some(start) = start.or_else(|| places.iter().any(Option::is_some).then(|| nowhere(table))) {
            let mut rooted = FxHashMap::default();
            for place in places.iter_mut().flatten() {
                *place = *rooted.entry(*place).or_insert_with(|| within(*place, start, table));
            }
            sequence.rows = rows(&program.listing(index), &places, start);
        }
        lines.sequences.push(sequence);
    }
    lines.sequences.iter().any(|sequence| !sequence.rows.is_empty()).then(|| Box::new(lines))
}

/// `place` as a part of the function that begins at `start`. It is not one yet if a call on the way had no place.
fn within(place: PlaceId, start: PlaceId, table: &mut Table) -> PlaceId {
    let frames = Vec::from_iter(table.frames(place).copied());
    if frames.last().is_some_and(|outermost| outermost.subprogram == table[start].subprogram) {
        return place;
    }
    let call = table.add_place(Place { line: 0, column: 0, ..table[start] });
    frames.into_iter().rfold(call, |call, frame| table.add_place(Place { inlined_at: Some(call), ..frame }))
}

/// An instruction without a place, such as a wait or a copy, goes with the one before it. Where a branch arrives, that
/// one need not have run, so it goes with the next. A prologue is at the function's start.
fn rows(listing: &Listing<'_>, places: &[Option<PlaceId>], start: PlaceId) -> Vec<Row> {
    let (mut rows, mut current, mut next) = (Vec::<Row>::new(), start, 0);
    for (index, line) in listing.lines.iter().enumerate() {
        while next < index || places.get(next) == Some(&None) {
            next += 1;
        }
        if next == index || listing.label(line.offset).is_some() {
            current = places.get(next).copied().flatten().unwrap_or(current);
        }
        if rows.last().is_none_or(|last| last.place != current) {
            rows.push(Row { offset: line.offset.into(), place: current });
        }
    }
    rows
}

struct Tracer<'a> {
    map: &'a SourceMap,
    inlinings: &'a Inlinings,
    copier: Copier<'a>,
    /// The place of what stands at a `SourceLoc`, when it is inlined at a call or not at all.
    known: FxHashMap<(u32, Option<PlaceId>), Option<PlaceId>>,
}

enum Task {
    /// Inlines this at the current place. What has no place of its own stays there.
    Enter(SourceLoc),
    Remember(SourceLoc, Option<PlaceId>),
}

impl Tracer<'_> {
    fn place(&mut self, loc: SourceLoc, table: &mut Table) -> Option<PlaceId> {
        if let Some(&known) = self.known.get(&(loc.0, None)) {
            return known;
        }
        let (mut tasks, mut current) = (vec![Task::Enter(loc)], None);
        while let Some(task) = tasks.pop() {
            match task {
                Task::Remember(loc, call) => _ = self.known.insert((loc.0, call), current),
                Task::Enter(loc) if let Some(&known) = self.known.get(&(loc.0, current)) => current = known,
                Task::Enter(loc) => {
                    tasks.push(Task::Remember(loc, current));
                    match self.inlinings.get(loc) {
                        Some(inlined) => tasks.extend([inlined.original, inlined.call].map(Task::Enter)),
                        None => {
                            current = self
                                .map
                                .get(loc.0)
                                .map(|own| self.copier.place(own, current, table))
                                .or(current)
                        }
                    }
                }
            }
        }
        current
    }
}
