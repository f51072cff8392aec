//! Says what each instruction is, and which line of source it came from. Compiling does not need this.

use rustc_hash::FxHashMap;
use spirv::Op;

use crate::binary::{self, HEADER_WORDS, Instruction};

/// A version number follows.
const DEBUG_INFO: &str = "NonSemantic.Shader.DebugInfo.";
/// Instructions of that set.
const DEBUG_SOURCE: u32 = 35;
const DEBUG_LINE: u32 = 103;
const DEBUG_NO_LINE: u32 = 104;

const OPERANDS_SHOWN: usize = 12;

/// One instruction of a module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// In words.
    pub offset: u32,
    /// Its name, and its first operands as numbers.
    pub text: String,
    /// The file and the line that debug information gives it.
    pub source: Option<(String, u32)>,
}

/// The instructions whose offsets are wanted, as far as the module is well formed.
pub fn lines(bytes: &[u8], is_wanted: impl Fn(u32) -> bool) -> Vec<Line> {
    let Ok(words) = binary::words(bytes) else { return Vec::new() };
    let at = |offset| Instruction::at(&words, offset).ok();
    let (mut files, mut constants) = (FxHashMap::<u32, Instruction>::default(), FxHashMap::default());
    let (mut debug_set, mut place, mut lines) = (None, None, Vec::new());
    for inst in std::iter::successors(at(HEADER_WORDS), |inst| at(inst.end())) {
        let word = |index| inst.optional(index).unwrap_or(0);
        let file = |index| files.get(&word(index)).copied();
        match inst.op {
            Op::ExtInstImport if inst.string(1).is_ok_and(|name| name.0.starts_with(DEBUG_INFO)) => {
                debug_set = Some(word(0));
            }
            Op::String => _ = files.insert(word(0), inst),
            Op::Constant => _ = constants.insert(word(1), word(2)),
            Op::Line => place = file(0).zip(Some(word(1))),
            Op::NoLine | Op::Label => place = None,
            Op::ExtInst if debug_set == Some(word(2)) => match word(3) {
                DEBUG_SOURCE => {
                    let name = file(4);
                    files.extend(name.map(|name| (word(1), name)));
                }
                DEBUG_LINE => place = file(4).zip(constants.get(&word(5)).copied()),
                DEBUG_NO_LINE => place = None,
                _ => {}
            },
            _ => {}
        }
        if is_wanted(inst.offset) {
            let operands = inst.rest(0).take(OPERANDS_SHOWN).map(|operand| format!(" {operand}"));
            lines.push(Line {
                offset: inst.offset,
                text: format!("Op{:?}{}", inst.op, operands.collect::<String>()),
                source: place.and_then(|(file, line)| Some((file.string(1).ok()?.0.into_owned(), line))),
            });
        }
    }
    lines
}
