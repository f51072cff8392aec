//! Runs outside tools, and remembers what they wrote.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};
use wavesmith_isa::{Target, WaveSize};
use xxhash_rust::xxh3::Xxh3;

/// The file that holds a tool's input. Name it among the arguments.
pub const INPUT: &str = "input";
/// The file for a tool's result. If no argument names it, the result is standard output.
pub const OUTPUT: &str = "output";

/// The first byte of a cache entry.
const SUCCESS: u8 = b'+';
const FAILURE: u8 = b'-';

/// Finds tools on `PATH`. Results are cached by the tool's version, its arguments and its input,
/// in `$WAVESMITH_CACHE` or else under `target/`.
pub struct Tools {
    cache: PathBuf,
    versions: Mutex<HashMap<String, Vec<u8>>>,
}

impl Tools {
    /// Opens the cache.
    pub fn new() -> Result<Self> {
        let default = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/tool-cache");
        let cache = env::var_os("WAVESMITH_CACHE").map_or_else(default, PathBuf::from);
        fs::create_dir_all(&cache).with_context(|| format!("cannot create {}", cache.display()))?;
        Ok(Self { cache, versions: Mutex::default() })
    }

    /// Where a program that has a cache of its own may keep it.
    pub fn cache_folder(&self, name: &str) -> PathBuf {
        self.cache.join(name)
    }

    /// Fails unless all these programs run. Call it first, so that a missing tool is not taken for a failed case.
    pub fn require(&self, programs: &[&str]) -> Result<()> {
        programs.iter().try_for_each(|program| self.version(program).map(drop))
    }

    fn version(&self, program: &str) -> Result<Vec<u8>> {
        let mut versions = self.versions.lock().unwrap_or_else(PoisonError::into_inner);
        if !versions.contains_key(program) {
            let output =
                Command::new(program).arg(if program == "zig" { "version" } else { "--version" }).output();
            let output = output.with_context(|| format!("cannot run `{program}`; .ci/tools installs it"))?;
            versions.insert(program.to_owned(), output.stdout);
        }
        Ok(versions[program].clone())
    }

    /// Runs `program` in an empty folder with `input` in the file [`INPUT`]. A failure carries its messages.
    pub fn run(&self, program: &str, args: &[impl AsRef<str>], input: &[u8]) -> Result<Vec<u8>> {
        self.run_on(program, args, &[(INPUT, input)])
    }

    /// Likewise with these files, by name.
    pub fn run_on(
        &self,
        program: &str,
        args: &[impl AsRef<str>],
        files: &[(&str, &[u8])],
    ) -> Result<Vec<u8>> {
        let args: Vec<&str> = args.iter().map(AsRef::as_ref).collect();
        let mut key = Xxh3::new();
        let (version, line) = (self.version(program)?, args.join("\0"));
        for part in
            [program.as_bytes(), &version, line.as_bytes()].into_iter().chain(files.iter().map(|file| file.1))
        {
            key.update(&part.len().to_le_bytes());
            key.update(part);
        }
        let path = self.cache.join(format!("{:032x}", key.digest128()));
        let mut entry = match fs::read(&path) {
            Ok(entry) => entry,
            Err(_) => {
                let entry = execute(program, &args, files)?;
                let mut file = tempfile::NamedTempFile::new_in(&self.cache)?;
                file.write_all(&entry)?;
                file.persist(&path)?;
                entry
            }
        };
        let succeeded = entry.first() == Some(&SUCCESS);
        entry.drain(..entry.len().min(1));
        if succeeded {
            Ok(entry)
        } else {
            Err(anyhow!("{program}: {}", String::from_utf8_lossy(&entry).trim_end()))
        }
    }

    /// The folder of AMD's device library, from `$WAVESMITH_DEVICE_LIBS`.
    pub fn device_libraries(&self) -> Result<PathBuf> {
        let advice = "set WAVESMITH_DEVICE_LIBS to the folder that holds ocml.bc; .ci/tools installs it";
        let folder = PathBuf::from(env::var_os("WAVESMITH_DEVICE_LIBS").context(advice)?);
        ensure!(folder.join("ocml.bc").is_file(), advice);
        Ok(std::path::absolute(folder)?)
    }

    /// The LLVM IR that clang makes of an OpenCL file, with the device library linked in.
    /// The cache does not see changes to files that the source includes.
    pub fn opencl_to_ir(&self, source: &Path, options: &[&str], target: Target) -> Result<Vec<u8>> {
        let form = &format!(
            "-mcode-object-version={} -S -emit-llvm -Wno-error=incompatible-pointer-types \
             -mllvm -amdgpu-internalize-symbols",
            if target.processor().is_generic() { 6 } else { 5 }
        );
        let libraries = format!("--rocm-device-lib-path={}", self.device_libraries()?.display());
        self.opencl(source, form, libraries, options, target)
    }

    /// Likewise the bitcode, which only declares what it uses of the library.
    pub fn opencl_to_bitcode(&self, source: &Path, options: &[&str], target: Target) -> Result<Vec<u8>> {
        let form = "-c -emit-llvm -Wno-error=incompatible-pointer-types";
        self.opencl(source, form, "-nogpulib".into(), options, target)
    }

    fn opencl(
        &self,
        source: &Path,
        form: &str,
        libraries: String,
        options: &[&str],
        target: Target,
    ) -> Result<Vec<u8>> {
        let text = fs::read(source).with_context(|| format!("cannot read {}", source.display()))?;
        let words = "-x cl -target amdgcn-amd-amdhsa -O2".split(' ').chain(form.split_whitespace());
        let mut args: Vec<String> = words.map(String::from).collect();
        args.extend([format!("-mcpu={}", target.name()), libraries]);
        if target.wave_size() == WaveSize::Wave64 {
            args.push("-mwavefrontsize64".into());
        }
        if text.windows(b"#include".len()).any(|window| window == b"#include") {
            args.push(format!("-I{}", std::path::absolute(source)?.with_file_name("").display()));
        }
        args.extend(options.iter().chain(&[INPUT, "-o", OUTPUT]).map(|&arg| arg.to_owned()));
        self.run("clang-22", &args, &text)
    }

    /// The relocatable object that `llc -O2` makes of LLVM IR.
    pub fn llc(&self, ir: &[u8], triple: &str, target: Target) -> Result<Vec<u8>> {
        let mut args = vec![format!("-mtriple={triple}")];
        args.extend(llvm_target_args(target));
        args.extend(["-O2", "-filetype=obj", INPUT, "-o", OUTPUT].map(String::from));
        self.run("llc-22", &args, ir)
    }

    /// The linked HSA code object that llc and lld make of LLVM IR.
    pub fn llc_and_link(&self, ir: &[u8], target: Target) -> Result<Vec<u8>> {
        self.run("ld.lld-22", &["-shared", INPUT, "-o", OUTPUT], &self.llc(ir, "amdgcn-amd-amdhsa", target)?)
    }
}

/// LLVM has no disassembler for GCN 1 and 2.
pub fn llvm_disassembles(target: Target) -> bool {
    !["gfx6", "gfx7"].iter().any(|family| target.name().starts_with(family))
}

/// The arguments that select a processor and wave size in llc, llvm-mc and llvm-objdump.
pub fn llvm_target_args(target: Target) -> [String; 2] {
    [format!("--mcpu={}", target.name()), format!("--mattr={}", target.llvm_features())]
}

/// The folder that `variable` names, which must hold `file`.
pub fn installed(variable: &str, file: &str) -> Result<PathBuf> {
    let folder = env::var_os(variable).map(PathBuf::from).filter(|folder| folder.join(file).is_file());
    let advice = || format!("set {variable} to the folder that holds {file}; .ci/tools installs it");
    Ok(fs::canonicalize(folder.with_context(advice)?)?)
}

/// What `command` prints for this standard input. A failure carries its messages.
pub fn output(command: &mut Command, input: &[u8]) -> Result<String> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(input)?;
    let ended = command
        .stdin(file.reopen()?)
        .output()
        .with_context(|| format!("cannot run {:?}", command.get_program()))?;
    ensure!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr).trim_end());
    Ok(String::from_utf8(ended.stdout)?)
}

/// Gives a cache entry. A tool that was killed gives none, since the next try may go better.
fn execute(program: &str, args: &[&str], files: &[(&str, &[u8])]) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    files.iter().try_for_each(|(name, contents)| fs::write(folder.path().join(name), contents))?;
    let output = Command::new(program).args(args.iter().map(OsStr::new)).current_dir(&folder).output()?;
    let messages = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.code().is_some(),
        "{program} ended with {}: {}",
        output.status,
        messages.trim_end()
    );
    Ok(match (output.status.success(), args.iter().any(|arg| arg.rsplit('=').next() == Some(OUTPUT))) {
        (true, true) => [&[SUCCESS][..], &fs::read(folder.path().join(OUTPUT))?].concat(),
        (true, false) => [&[SUCCESS][..], &output.stdout].concat(),
        (false, _) => [&[FAILURE][..], &output.stderr, &output.stdout].concat(),
    })
}
