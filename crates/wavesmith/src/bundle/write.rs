//! Writes a binary bundle in the layout that clang gives HIP's.

use wavesmith_elf::CodeObject;
use wavesmith_isa::{self as isa, Os, Setting};

use super::MAGIC;
use crate::{Error, ErrorKind};

/// Clang's tools want an entry for the host. It is empty, and no runtime looks at its triple.
const HOST: &str = "host-x86_64-unknown-linux-gnu-";
/// A runtime may map an object straight from the file.
const ALIGN: usize = 4096;

/// Makes one bundle of HSA code objects, as `hipModuleLoad` takes it. No two may fit the same GPU equally well.
pub fn write(objects: &[impl AsRef<[u8]>]) -> Result<Vec<u8>, Error> {
    let mut entries = vec![(HOST.to_owned(), &[][..])];
    let mut targets = Vec::new();
    for file in objects.iter().map(AsRef::as_ref) {
        let CodeObject { target, abi, .. } = CodeObject::parse(file)?;
        if abi != Os::Hsa {
            return Err(Error::new(
                ErrorKind::Options,
                "an offload bundle holds only kernels for the HSA ABI",
            ));
        }
        targets.iter().try_for_each(|&other| check_pair(other, target))?;
        targets.push(target);
        entries.push((format!("hipv4-{}--{target}", abi.triple()), file));
    }
    if targets.is_empty() {
        return Err(Error::new(ErrorKind::Options, "an offload bundle needs at least one code object"));
    }

    let mut bundle = [MAGIC.as_bytes(), &(entries.len() as u64).to_le_bytes()].concat();
    let mut end = bundle.len() + entries.iter().map(|(id, _)| 3 * size_of::<u64>() + id.len()).sum::<usize>();
    for (id, file) in &entries {
        let offset = end.next_multiple_of(ALIGN);
        bundle.extend(
            [offset, file.len(), id.len()].into_iter().flat_map(|field| (field as u64).to_le_bytes()),
        );
        bundle.extend(id.as_bytes());
        end = offset + file.len();
    }
    for (_, file) in entries {
        bundle.resize(bundle.len().next_multiple_of(ALIGN), 0);
        bundle.extend(file);
    }
    Ok(bundle)
}

/// The entries for one processor must name the same settings, and differ in one of them.
fn check_pair(first: isa::Target, second: isa::Target) -> Result<(), Error> {
    let open = |target: isa::Target| [target.xnack(), target.sramecc()].map(|it| it == Setting::Any);
    let (message, help) = if first == second {
        (format!("two objects are for {first}"), "a runtime does not choose by wave size or CU mode")
    } else if first.processor() == second.processor() && open(first) != open(second) {
        (format!("{first} and {second} cannot share a bundle"), "give a setting for both, or for neither")
    } else {
        return Ok(());
    };
    Err(Error::new(ErrorKind::Options, message).with_help(help))
}
