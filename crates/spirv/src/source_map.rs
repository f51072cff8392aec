//! The place in the source of each instruction, from `OpLine` and from the sets of debug instructions.
//!
//! This is a walk of its own, so that the reader sees no difference. Debug information has no effect, so what is wrong
//! with it is no error: the instructions that it is about get no place.

use rustc_hash::FxHashMap;
use spirv::Op;
use wavesmith_debug::{File, FileId, Place, PlaceId, SourceMap, Subprogram, SubprogramId};

use crate::binary::{self, Instruction};
use crate::module::survey::is_terminator;

/// A version number follows. Its numbers are the ids of constants.
const SHADER_SET: &str = "NonSemantic.Shader.DebugInfo.";
/// The same instructions, as far as it has them, with literal numbers.
const OPENCL_SET: &str = "OpenCL.DebugInfo.100";

const DEBUG_FUNCTION: u32 = 20;
const DEBUG_LEXICAL_BLOCK: u32 = 21;
const DEBUG_DISCRIMINATOR: u32 = 22;
const DEBUG_SCOPE: u32 = 23;
const DEBUG_NO_SCOPE: u32 = 24;
const DEBUG_INLINED_AT: u32 = 25;
const DEBUG_SOURCE: u32 = 35;
const DEBUG_FUNCTION_DEFINITION: u32 = 101;
const DEBUG_SOURCE_CONTINUED: u32 = 102;
const DEBUG_LINE: u32 = 103;
const DEBUG_NO_LINE: u32 = 104;

/// Instructions can share a string, so the bytes that are copied need a bound: so many for each word of the module.
const COPIED_BYTES_PER_WORD: usize = 64;

/// Empty if the module has no debug information, which its first instructions tell.
pub fn source_map(bytes: &[u8]) -> SourceMap {
    let Ok(words) = binary::words(bytes) else { return SourceMap::default() };
    let comes_late =
        |op| matches!(op, Op::Name | Op::Decorate | Op::MemberDecorate | Op::TypeVoid | Op::Function);
    if !binary::instructions(&words).take_while(|inst| !comes_late(inst.op)).any(|inst| inst.op == Op::String)
    {
        return SourceMap::default();
    }
    let mut walk = Walk { budget: words.len() * COPIED_BYTES_PER_WORD, ..Walk::default() };
    binary::instructions(&words).for_each(|inst| walk.gather(inst));
    binary::instructions(&words).for_each(|inst| walk.place(inst));
    walk.map
}

/// A file, a line and a column.
type Position = (FileId, u32, u32);

#[derive(Default)]
struct Walk<'a> {
    map: SourceMap,
    budget: usize,
    /// Whether each set of debug instructions has literal numbers.
    sets: FxHashMap<u32, bool>,
    /// The instructions that make a string or a constant, by their results.
    literals: FxHashMap<u32, Instruction<'a>>,
    /// `OpName` and `OpEntryPoint`, by what they name.
    names: FxHashMap<u32, Instruction<'a>>,
    entry_points: FxHashMap<u32, Vec<u32>>,
    /// The embedded source, by the string that names its file.
    texts: FxHashMap<u32, String>,
    /// The file whose text can be continued.
    open_text: Option<u32>,
    /// By a string, or by a `DebugSource`.
    files: FxHashMap<u32, FileId>,
    /// By a `DebugFunction`, a block in one, or an `OpFunction`.
    scopes: FxHashMap<u32, (SubprogramId, Option<FileId>)>,
    calls: FxHashMap<u32, PlaceId>,
    /// The `DebugFunction` of each `OpFunction` that has one.
    definitions: FxHashMap<u32, u32>,
    /// The current function, while it has no place, and its id.
    function: (Option<Instruction<'a>>, u32),
    scope: Option<(SubprogramId, Option<PlaceId>)>,
    position: Option<Position>,
}

impl<'a> Walk<'a> {
    fn string_at(&mut self, inst: Instruction, index: usize) -> Option<String> {
        self.budget = self.budget.checked_sub(4 * inst.len())?;
        Some(inst.string(index).ok()?.0.into_owned())
    }

    fn string(&mut self, id: Option<u32>) -> Option<String> {
        self.string_at(*self.literals.get(&id?).filter(|inst| inst.op == Op::String)?, 1)
    }

    /// The number of a debug instruction, if `inst` is one, and that instruction with only its own operands.
    fn debug(&self, inst: Instruction<'a>) -> Option<(u32, Instruction<'a>)> {
        let is_extended = matches!(inst.op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR);
        (is_extended && self.sets.contains_key(&inst.optional(2)?))
            .then_some((inst.optional(3)?, inst.nested(inst.op, 4)))
    }

    /// Notes what may be used before it is defined.
    fn gather(&mut self, inst: Instruction<'a>) {
        let word = |index| inst.optional(index).unwrap_or(0);
        let (file, text) = match (inst.op, self.debug(inst)) {
            (Op::Source, _) if inst.len() > 3 => (Some(word(2)), self.string_at(inst, 3)),
            (Op::SourceContinued, _) => (None, self.string_at(inst, 0)),
            (_, Some((DEBUG_SOURCE, own))) => (own.optional(0), self.string(own.optional(1))),
            (_, Some((DEBUG_SOURCE_CONTINUED, own))) => (None, self.string(own.optional(0))),
            (op, debug) => {
                match (op, debug) {
                    (Op::ExtInstImport, _) => match self.string_at(inst, 1) {
                        Some(name) if name.starts_with(SHADER_SET) || name == OPENCL_SET => {
                            self.sets.insert(word(0), name == OPENCL_SET);
                        }
                        _ => {}
                    },
                    (Op::String, _) => _ = self.literals.insert(word(0), inst),
                    (Op::Constant, _) => _ = self.literals.insert(word(1), inst),
                    (Op::Name, _) => _ = self.names.insert(word(0), inst.nested(op, 1)),
                    (Op::EntryPoint, _) => {
                        self.names.insert(word(1), inst.nested(op, 2));
                        self.entry_points.entry(word(1)).or_default().push(inst.offset);
                    }
                    (_, Some((DEBUG_FUNCTION_DEFINITION, _))) => {
                        _ = self.definitions.insert(word(5), word(4))
                    }
                    (_, Some((DEBUG_FUNCTION, _))) if self.sets[&word(2)] => {
                        _ = self.definitions.insert(word(13), word(1))
                    }
                    _ => {}
                }
                return;
            }
        };
        match (file, text) {
            (Some(file), Some(text)) => (self.open_text, _) = (Some(file), self.texts.insert(file, text)),
            (None, Some(text)) => self
                .open_text
                .into_iter()
                .for_each(|file| self.texts.entry(file).or_default().push_str(&text)),
            (_, None) => self.open_text = None,
        }
    }

    fn file(&mut self, id: u32) -> Option<FileId> {
        if !self.files.contains_key(&id) {
            let name = self.string(Some(id))?;
            let text = self.texts.remove(&id).map(|text| without_preamble(&text).into());
            self.files.insert(id, self.map.table.add_file(File { name, text, ..File::default() }));
        }
        self.files.get(&id).copied()
    }

    fn place(&mut self, inst: Instruction<'a>) {
        let word = |index| inst.optional(index).unwrap_or(0);
        match inst.op {
            Op::Line => self.position = self.file(word(0)).map(|file| (file, word(1), word(2))),
            Op::NoLine => self.position = None,
            Op::Function => self.function = (Some(inst), word(1)),
            _ if let Some((number, own)) = self.debug(inst) => {
                _ = self.obey(number, word(1), self.sets[&word(2)], own)
            }
            // The line of a declaration does not run on into the first function.
            _ if self.function.1 == 0 => self.position = None,
            _ => {}
        }
        if let (Some((file, line, column)), 1..) = (self.position, self.function.1)
            && inst.op != Op::Line
        {
            let own = self.subprogram(file, line);
            let (subprogram, inlined_at) = self.scope.unwrap_or((own, None));
            let place = self.map.table.add_place(Place { file, line, column, subprogram, inlined_at });
            self.map.insert(inst.offset..inst.end(), place);
        }
        if is_terminator(inst.op) || inst.op == Op::FunctionEnd {
            (self.position, self.scope) = (None, None);
        }
        if inst.op == Op::FunctionEnd {
            self.function = (None, 0);
        }
    }

    /// That of the current function, which starts at this line unless a `DebugFunction` says where.
    fn subprogram(&mut self, file: FileId, line: u32) -> SubprogramId {
        let id = self.function.1;
        let known = self.scopes.get(self.definitions.get(&id).unwrap_or(&id)).or(self.scopes.get(&id));
        let subprogram = known.map(|scope| scope.0).unwrap_or_else(|| {
            let name =
                self.names.get(&id).copied().and_then(|inst| self.string_at(inst, 0)).unwrap_or_default();
            // glslang puts the types of the parameters after the name.
            let name = name.split('(').next().unwrap_or_default().into();
            let new = self.map.table.add_subprogram(Subprogram {
                name,
                linkage_name: None,
                start: Some((file, line)),
            });
            self.scopes.insert(id, (new, Some(file)));
            new
        });
        if self.function.0.take().is_some() {
            let (file, line) = self.map.table[subprogram].start.unwrap_or((file, line));
            let start =
                self.map.table.add_place(Place { file, line, column: 0, subprogram, inlined_at: None });
            for offset in self.entry_points.remove(&id).unwrap_or_default() {
                self.map.insert(offset..offset + 1, start);
            }
        }
        subprogram
    }

    /// Takes in a debug instruction with this number and this result.
    fn obey(&mut self, number: u32, result: u32, has_literals: bool, inst: Instruction) -> Option<()> {
        let value = |index| match inst.optional(index)? {
            literal if has_literals => Some(literal),
            id => self.literals.get(&id).filter(|inst| inst.op == Op::Constant)?.optional(2),
        };
        let file = |index| self.files.get(&inst.optional(index)?).copied();
        let scope = |index| self.scopes.get(&inst.optional(index)?).copied();
        let call = |index| self.calls.get(&inst.optional(index)?).copied();
        match number {
            DEBUG_SOURCE => {
                let file = self.file(inst.optional(0)?)?;
                self.files.insert(result, file);
            }
            DEBUG_FUNCTION => {
                let (file, line) = (file(2), value(3));
                let name = self.string(inst.optional(0))?.into();
                let subprogram = Subprogram { name, linkage_name: None, start: file.zip(line) };
                self.scopes.insert(result, (self.map.table.add_subprogram(subprogram), file));
            }
            DEBUG_LEXICAL_BLOCK => _ = self.scopes.insert(result, (scope(3)?.0, file(0))),
            DEBUG_DISCRIMINATOR => _ = self.scopes.insert(result, (scope(2)?.0, file(0))),
            DEBUG_INLINED_AT => {
                let (subprogram, file) = scope(1)?;
                let place =
                    Place { file: file?, line: value(0)?, column: 0, subprogram, inlined_at: call(2) };
                self.calls.insert(result, self.map.table.add_place(place));
            }
            DEBUG_SCOPE => self.scope = scope(0).map(|scope| (scope.0, call(1))),
            DEBUG_NO_SCOPE => self.scope = None,
            DEBUG_LINE => {
                self.position = file(0).zip(value(1)).map(|(file, line)| (file, line, value(3).unwrap_or(0)))
            }
            DEBUG_NO_LINE => self.position = None,
            _ => {}
        }
        Some(())
    }
}

/// For SPIR-V 1.0, glslang lists its options in comments before the source.
fn without_preamble(text: &str) -> &str {
    let source = text.starts_with("// OpModuleProcessed").then(|| text.split_once("\n#line 1\n")).flatten();
    source.map_or(text, |(_, source)| source)
}
