//! For those who work on the compiler, or want to see why a shader came out as it did. The names of
//! passes and the text forms may change in any release.

mod graphviz;
mod origins;
mod passes;
mod pressure;
mod rows;

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use wavesmith_codegen::Snapshot;
use wavesmith_elf::CodeObject;
use wavesmith_ir::analysis::CallGraph;
use wavesmith_ir::text::{print_function, print_header};
use wavesmith_ir::{Convention, Function, Inlinings, Linkage, Module, SourceLoc, Symbol};

pub use self::origins::{Origin, SourceFile, origins};
pub use self::passes::{WHOLE_OPTIMIZER, pass_names, run_passes};
pub use self::rows::{Divergence, Form, Row};
use crate::{Error, Output};

/// Is called after each pass. `Break` cancels the compile.
pub type Observer<'a> = dyn FnMut(&Step<'_>) -> ControlFlow<()> + 'a;

/// One pass that has ended. Besides [`pass_names`] there are `read` before them and `write` after.
pub struct Step<'a> {
    /// The entry point or function that it worked on.
    pub entry: &'a str,
    /// The place of that among the entry points and then the functions of the [`Output`]. The steps of those that
    /// call or are called do not follow one another, but each starts with `read`.
    pub index: usize,
    /// Its name.
    pub pass: &'static str,
    /// How long it took.
    pub time: Duration,
    pub(crate) snapshot: Option<Snapshot<'a>>,
    pub(crate) module: Option<&'a Module>,
    pub(crate) inlinings: Option<&'a Inlinings>,
}

impl Step<'_> {
    /// The program as the pass left it. Writing the object leaves none, nor does work on a callee before it is inlined.
    ///
    /// After `stage` and the optimiser's passes it is IR text with its globals and the functions that it still uses,
    /// which can be compiled again.
    pub fn text(&self) -> Option<String> {
        let (mut text, snapshot) = (self.module.map(print_header).unwrap_or_default(), self.snapshot?);
        if let (Some(module), Snapshot::Ir(function)) = (self.module, snapshot)
            && self.pass != "read"
        {
            text += &used_functions(module, function, self.pass == "stage");
        }
        Some(format!("{text}{snapshot}"))
    }

    /// The function's text line by line, with what is known of each.
    pub fn rows(&self) -> Option<(Form, Vec<Row>)> {
        let (form, mut rows) = rows::of_snapshot(self.snapshot?);
        if let Some(inlinings) = self.inlinings {
            for row in &mut rows {
                row.origin =
                    row.origin.map(|loc| inlinings.origin(SourceLoc(loc)).0).filter(|&offset| offset != 0);
            }
        }
        Some((form, rows))
    }

    /// The graphs that exist after this pass, in Graphviz's language: `dag`, or `lane-cfg` and `wave-cfg`.
    pub fn graphs(&self) -> Vec<(&'static str, String)> {
        self.snapshot.map_or_else(Vec::new, graphviz::of_snapshot)
    }
}

/// The functions that `user` or the globals reach, and on request those with a handle. Prototypes keep the places of the
/// others, since ids count them all.
fn used_functions(module: &Module, user: &Function, with_handles: bool) -> String {
    let mut graph = CallGraph::default();
    graph.add(module, module.functions.next_key(), user);
    module.globals.keys().for_each(|id| graph.take_address(module, Symbol::Global(id)));
    let handled = module.functions.iter().filter(|(_, it)| with_handles && it.attributes.has_handle);
    handled.for_each(|(id, _)| graph.reach(id));
    graph.complete(module);
    let used = BTreeSet::from_iter(graph.functions());
    let mut unused = Function::new("", Convention::Function);
    unused.linkage = Linkage::Prototype;
    let print = |(id, function): (_, &Function)| {
        let is_needed = used.contains(&id) || function.linkage == Linkage::Prototype;
        print_function(if is_needed { function } else { &unused }, &|_| None) + "\n"
    };
    let needs_any = !used.is_empty() || graph[module.functions.next_key()].calls_indirectly;
    module.functions.iter().filter(|_| needs_any).map(print).collect()
}

/// The finished code of the entry point or function with this [index](Step::index), with the registers that are live at
/// each instruction.
pub fn assembly_rows(output: &Output, entry: usize) -> Vec<Row> {
    match output.origins.get(entry) {
        Some(origins) => rows::of_listing(&output.program.listing(entry), origins),
        None => Vec::new(),
    }
}

/// The instructions of any code object for a supported processor, with their lines and the source that it embeds.
/// An offload bundle of objects gives a bundle of texts.
pub fn disassemble(object: &[u8]) -> Result<String, Error> {
    disassemble_with_source(object, |_| None)
}

/// Likewise, and shows also the source files that `read` gives.
pub fn disassemble_with_source(
    object: &[u8],
    mut read: impl FnMut(&Path) -> Option<Vec<u8>>,
) -> Result<String, Error> {
    let mut convert = |object: &[u8]| Ok(CodeObject::parse(object)?.disassemble_with(&mut read));
    if crate::bundle::is_bundle(object) { crate::bundle::to_text(object, convert) } else { convert(object) }
}
