//! The project's Triton kernels, as Triton compiles them.

use std::fs;
use std::process::Command;

use anyhow::{Result, bail};
use wavesmith_isa::{Generation, Target};

use crate::{Arg, Launch, directives, installed, launches, output};

const KERNELS: &str = include_str!("kernels.py");

/// A kernel with its types and constants fixed.
pub struct Build {
    pub name: String,
    /// The LLVM IR that Triton hands to its code generator.
    pub ir: String,
    /// Triton's own binary.
    pub object: Vec<u8>,
    pub launch: Launch,
}

/// Whether Triton compiles for this processor.
pub fn serves(target: Target) -> bool {
    match target.generation() {
        Generation::Cdna2 | Generation::Cdna3 | Generation::Gfx11 | Generation::Gfx12 => true,
        Generation::Gfx6
        | Generation::Gfx7
        | Generation::Gfx8
        | Generation::Gfx9
        | Generation::Cdna1
        | Generation::Gfx10
        | Generation::Gfx10_3 => false,
    }
}

/// Has the Triton in `$WAVESMITH_TRITON` make the builds with a wanted name.
pub fn builds(target: Target, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Build>> {
    let packages = installed("WAVESMITH_TRITON", "triton/backends/amd/compiler.py")?;
    let mut launches = launches(&directives(KERNELS, "#"))?;
    launches.retain(|launch| is_wanted(&launch.kernel));
    // Triton reads a kernel's source from its file.
    let folder = tempfile::tempdir()?;
    let (folder, script) = (folder.path(), folder.path().join("kernels.py"));
    fs::write(&script, KERNELS)?;
    let mut python = Command::new("python3");
    python.arg(&script).arg(target.name()).arg(folder).args(launches.iter().map(|launch| &launch.kernel));
    // Triton fuses after it has printed the IR, so its binary would round otherwise than the IR says.
    python.env("TRITON_DEFAULT_FP_FUSION", "0");
    output(python.env("PYTHONPATH", &packages).env("TRITON_CACHE_DIR", folder), &[])?;

    let read = |mut launch: Launch| {
        let (name, file) = (launch.kernel.clone(), folder.join(&launch.kernel));
        let facts = fs::read_to_string(file.with_extension("launch"))?;
        let [symbol, lanes, lds] = facts.split(' ').collect::<Vec<_>>()[..] else {
            bail!("expected a symbol, lanes and bytes of LDS")
        };
        (launch.kernel, launch.group, launch.dynamic_lds_bytes) =
            (symbol.into(), [lanes.parse()?, 1, 1], lds.parse()?);
        launch.grid[0] *= launch.group[0];
        // Triton appends two pointers to scratch memory, which these kernels do not use.
        launch.args.extend([Arg::Unbacked(0), Arg::Unbacked(0)]);
        let (ir, object) =
            (fs::read_to_string(file.with_extension("ll"))?, fs::read(file.with_extension("hsaco"))?);
        Ok(Build { name, ir, object, launch })
    };
    launches.into_iter().map(read).collect()
}
