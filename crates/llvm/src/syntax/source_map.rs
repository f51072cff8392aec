//! The place in the source of each instruction and function, from its `!dbg` attachment.
//!
//! Debug information has no effect, so what is wrong with it is no error: the instruction gets no place.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use wavesmith_debug::{File, FileId, MAX_FRAMES, Place, PlaceId, SourceMap, Subprogram, SubprogramId};

use super::metadata::{Item, Node};
use super::outline::Outline;

/// The most blocks that may lie between a place and its function, beyond those that are known. A circle has more.
const MAX_SCOPES: usize = 1024;
/// Nodes of bitcode can share a string, so all of them together may copy only so many bytes.
const MAX_COPIED_BYTES: usize = 1 << 28;

/// `attachments` has the offset of each instruction with its `DILocation`, and of each function with its `DISubprogram`.
pub fn resolve(outline: &Outline, attachments: &[(u32, Node)]) -> SourceMap {
    let (map, files, subprograms, scopes, places) = Default::default();
    let mut resolver =
        Resolver { outline, map, budget: MAX_COPIED_BYTES, files, subprograms, scopes, places };
    for &(offset, node) in attachments {
        if let Some(place) = resolver.place(node) {
            resolver.map.insert(offset..offset + 1, place);
        }
    }
    resolver.map
}

struct Resolver<'o, 'a> {
    outline: &'o Outline<'a>,
    map: SourceMap,
    budget: usize,
    files: FxHashMap<Node, FileId>,
    /// By any scope within it.
    subprograms: FxHashMap<Node, Option<SubprogramId>>,
    scopes: FxHashMap<Node, Option<(FileId, SubprogramId)>>,
    places: FxHashMap<Node, Option<PlaceId>>,
}

impl Resolver<'_, '_> {
    fn node(&self, node: Node, field: &str) -> Option<Node> {
        if let Item::Node(node) = self.outline.field(node, field)? { Some(node) } else { None }
    }

    fn number(&self, node: Node, field: &str) -> u32 {
        if let Some(Item::Integer(number)) = self.outline.field(node, field) {
            number.try_into().unwrap_or(0)
        } else {
            0
        }
    }

    fn string<T: for<'s> From<&'s str>>(&mut self, node: Node, field: &str) -> Option<T> {
        let Item::String(text) = (self.budget > 0).then(|| self.outline.field(node, field))?? else {
            return None;
        };
        self.budget = self.budget.saturating_sub(text.len());
        Some(T::from(&text))
    }

    fn file(&mut self, scope: Node) -> Option<FileId> {
        let node = self.node(scope, "file")?;
        if !self.files.contains_key(&node) {
            let [directory, name] =
                ["directory", "filename"].map(|field| self.string(node, field).unwrap_or_default());
            let file = File { directory, name, text: self.string(node, "source") };
            self.files.insert(node, self.map.table.add_file(file));
        }
        self.files.get(&node).copied()
    }

    fn subprogram(&mut self, scope: Node) -> Option<SubprogramId> {
        let (mut path, mut next) = (Vec::new(), Some(scope));
        let mut found = None;
        while let Some(scope) = next.filter(|_| path.len() < MAX_SCOPES) {
            if let Some(&known) = self.subprograms.get(&scope) {
                found = known;
                break;
            }
            path.push(scope);
            if self.outline.node_kind(scope) == "DISubprogram" {
                let linkage_name: Option<Arc<str>> = self.string(scope, "linkageName");
                let name = self.string(scope, "name").or(linkage_name.clone()).unwrap_or_default();
                let start = self.file(scope).map(|file| (file, self.number(scope, "line")));
                found = Some(self.map.table.add_subprogram(Subprogram { name, linkage_name, start }));
                break;
            }
            next = self.node(scope, "scope");
        }
        self.subprograms.extend(path.into_iter().map(|scope| (scope, found)));
        found
    }

    fn scope(&mut self, scope: Node) -> Option<(FileId, SubprogramId)> {
        if !self.scopes.contains_key(&scope) {
            let subprogram = self.subprogram(scope);
            let file = self.file(scope).or_else(|| Some(self.map.table[subprogram?].start?.0));
            self.scopes.insert(scope, file.zip(subprogram));
        }
        self.scopes[&scope]
    }

    fn place(&mut self, node: Node) -> Option<PlaceId> {
        let (mut path, mut next) = (Vec::new(), Some(node));
        while let Some(node) = next.filter(|node| !self.places.contains_key(node) && path.len() < MAX_FRAMES)
        {
            path.push(node);
            next = self.node(node, "inlinedAt");
        }
        let mut inlined_at = next.and_then(|node| *self.places.get(&node)?);
        for node in path.into_iter().rev() {
            let (line, column) = (self.number(node, "line"), self.number(node, "column"));
            let (scope, line) = match self.outline.node_kind(node) {
                "DISubprogram" => (Some(node), line.max(self.number(node, "scopeLine"))),
                _ => (self.node(node, "scope"), line),
            };
            let scope = scope.and_then(|scope| self.scope(scope));
            let place = scope.map(|(file, subprogram)| Place { file, line, column, subprogram, inlined_at });
            inlined_at = place.map(|place| self.map.table.add_place(place)).or(inlined_at);
            self.places.insert(node, inlined_at);
        }
        inlined_at
    }
}
