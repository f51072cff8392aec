//! Clang's offload bundles: one file with code for several targets.
//!
//! [`Compiler::compile`](crate::Compiler::compile), `assemble` and [`disassemble`](crate::inspect::disassemble) read
//! them as they are. A bundle is binary, compressed or text, or lies in the sections of a host's ELF file.
//!
//! ```
//! use wavesmith::{Compiler, Input, Options, bundle};
//!
//! let kernel = Input::LlvmIr(b"define amdgpu_kernel void @k() { ret void }");
//! let mut objects = Vec::new();
//! for target in ["gfx1030", "gfx11-generic"] {
//!     objects.push(Compiler::new().compile(&target.parse()?, kernel, &Options::default())?.into_elf());
//! }
//! let file = bundle::write(&objects)?;
//! let entry = bundle::extract(&file, Some(&"gfx1151".parse()?))?;
//! assert_eq!(entry.id, "hipv4-amdgcn-amd-amdhsa--gfx11-generic");
//! assert_eq!(entry.contents, objects[1]);
//! # Ok::<(), wavesmith::Error>(())
//! ```

mod compressed;
mod read;
mod write;

use wavesmith_isa::{self as isa, Setting};

pub use self::read::is_bundle;
use self::read::{Bundle, Part};
pub use self::write::write;
use crate::{Error, ErrorKind, Target};

/// It starts a binary bundle, and the names of sections and of the markers in a text.
const MAGIC: &str = "__CLANG_OFFLOAD_BUNDLE__";
/// How many entries a message lists.
const IDS_SHOWN: usize = 16;

/// One file of a bundle.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry {
    /// Its name, such as `hipv4-amdgcn-amd-amdhsa--gfx900:xnack-`.
    pub id: String,
    /// The target that the name gives, if it is a supported one.
    pub target: Option<Target>,
    /// A code object, bitcode or text. In a bundle of texts, white space stands for all that comes before the entry,
    /// so that lines and offsets are those of the bundle.
    pub contents: Vec<u8>,
}

/// The names of all entries, those for the host and for other GPUs too.
pub fn ids(bundle: &[u8]) -> Result<Vec<String>, Error> {
    Ok(Bundle::read(bundle)?.parts.into_iter().map(|part| part.id).collect())
}

/// The entry that a runtime would load on `target`, or without a target the only one for an AMD GPU.
///
/// An entry fits if it is for the processor or for a generic target with that member, and if its xnack and sramecc
/// settings do not contradict those of `target`. The processor's own comes first. The only entry of a bundle is
/// given for any target unless it is a code object, because the compiler has its own rules for such input.
pub fn extract(bundle: &[u8], target: Option<&Target>) -> Result<Entry, Error> {
    let bundle = Bundle::read(bundle)?;
    let parts = bundle.gpu_parts()?;
    let part = match (&parts[..], target) {
        (&[only], None) => only,
        (&[only], Some(_)) if !bundle.bytes_of(only).starts_with(&object::elf::ELFMAG) => only,
        (_, Some(target)) => choose(&parts, target.machine)?,
        (_, None) => {
            let error = Error::new(ErrorKind::Options, "the bundle has entries for several targets");
            return Err(error.with_help(format!("choose one of: {}", list(&parts))));
        }
    };
    Ok(Entry { id: part.id.clone(), target: part.target(), contents: bundle.contents(part) })
}

fn choose<'a>(parts: &[&'a Part], device: isa::Target) -> Result<&'a Part, Error> {
    // Less is better: the own processor, no guess at a mode that the device leaves open, and all its modes.
    let rank = |code: isa::Target| {
        let modes = [(code.xnack(), device.xnack()), (code.sramecc(), device.sramecc())];
        let guesses = modes.iter().filter(|(code, device)| code != device && *device == Setting::Any);
        let guesses = guesses.filter(|mode| mode.0 != Setting::Unsupported).count();
        (
            code.processor() != device.processor(),
            guesses,
            modes.iter().filter(|mode| mode.0 != mode.1).count(),
        )
    };
    let ranked =
        |part: &Part| part.target().map(|it| it.machine).filter(|code| code.runs_on(device)).map(rank);
    let Some(best) = parts.iter().filter_map(|part| ranked(part)).min() else {
        let error = Error::new(ErrorKind::Options, format!("the bundle has no entry for {device}"));
        return Err(error.with_help(format!("it has: {}", list(parts))));
    };
    let fitting: Vec<_> = parts.iter().copied().filter(|part| ranked(part) == Some(best)).collect();
    match fitting[..] {
        [only] => Ok(only),
        _ => Err(Error::new(ErrorKind::Options, format!("several entries of the bundle fit {device}"))
            .with_help(format!("give the target's settings too: {}", list(&fitting)))),
    }
}

fn list(parts: &[&Part]) -> String {
    let name = |part: &&Part| part.id.rsplit("--").next().unwrap_or_default().escape_debug().to_string();
    let mut names: Vec<_> = parts.iter().take(IDS_SHOWN).map(name).collect();
    names.extend((parts.len() > IDS_SHOWN).then(|| "...".to_owned()));
    names.join(", ")
}

/// A bundle of texts in the form for assembly, with what `convert` makes of each entry for a supported processor.
pub(crate) fn to_text(
    bundle: &[u8],
    mut convert: impl FnMut(&[u8]) -> Result<String, Error>,
) -> Result<String, Error> {
    let (bundle, mut text) = (Bundle::read(bundle)?, String::new());
    for part in bundle.gpu_parts()? {
        let body = match part.target() {
            Some(_) => convert(bundle.bytes_of(part))?,
            None => "\t; Wavesmith does not support this processor.\n".to_owned(),
        };
        let id = part.id.escape_debug();
        text += &format!("\n# {MAGIC}__START__ {id}\n{body}\n# {MAGIC}__END__ {id}\n");
    }
    Ok(text)
}

fn damaged(problem: &str) -> Error {
    Error::new(ErrorKind::Invalid, format!("damaged offload bundle: {problem}"))
}

#[cfg(test)]
mod tests;
