//! Names a compile by all that bears on its output.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use sha2::{Digest, Sha256};

#[cfg(feature = "spirv")]
use crate::vulkan::Shader;
use crate::{Input, Options, Target};

/// The version, the sources and the cargo features of this compiler.
const BUILD: (&str, &str, [bool; 4]) = (
    env!("CARGO_PKG_VERSION"),
    env!("WAVESMITH_SOURCES"),
    [cfg!(feature = "compression"), cfg!(feature = "dwarf"), cfg!(feature = "llvm"), cfg!(feature = "spirv")],
);

/// A SHA-256 digest of a compile's inputs, target and options, and of the compiler's build. Compiles with the same
/// key give the same output, in any process. It prints as 64 hexadecimal digits.
///
/// ```
/// use wavesmith::{CacheKey, Input, Options};
///
/// let (input, options) = (Input::LlvmIr(b"define amdgpu_kernel void @k() { ret void }"), Options::default());
/// let file = format!("{}.co", CacheKey::of_compile(&"gfx1030".parse()?, input, &options));
/// # Ok::<(), wavesmith::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CacheKey([u8; 32]);

impl CacheKey {
    /// The key of [`Compiler::compile`](crate::Compiler::compile) with these arguments.
    pub fn of_compile(target: &Target, input: Input<'_>, options: &Options) -> CacheKey {
        let mut digest = Digester::of_call("compile", target, options);
        discriminant(&input).hash(&mut digest);
        match input {
            Input::SpirV(bytes) | Input::LlvmIr(bytes) | Input::IrText(bytes) | Input::Bundle(bytes) => {
                bytes.hash(&mut digest)
            }
            Input::Module(module) => wavesmith_ir::text::print_module(module).hash(&mut digest),
        }
        digest.key()
    }

    /// The key of [`Compiler::link`](crate::Compiler::link) with these arguments.
    #[cfg(feature = "spirv")]
    pub fn of_link(target: &Target, shaders: &[Shader<'_>], options: &Options) -> CacheKey {
        let mut digest = Digester::of_call("link", target, options);
        for &Shader { spirv, entry, stage, specialization } in shaders {
            (spirv, entry, stage, specialization).hash(&mut digest);
        }
        digest.key()
    }

    /// The digest.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }

    /// The digest of any value.
    pub(crate) fn of(value: impl Hash) -> CacheKey {
        let mut digest = Digester::default();
        value.hash(&mut digest);
        digest.key()
    }
}

impl fmt::Display for CacheKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

#[derive(Default)]
struct Digester(Sha256);

impl Digester {
    fn of_call(call: &str, target: &Target, options: &Options) -> Digester {
        // Every field is named, so that a new one does not compile until it is dealt with here.
        let Options {
            entry,
            opt_level,
            max_vgprs,
            max_sgprs,
            #[cfg(feature = "spirv")]
            specialization,
            #[cfg(feature = "spirv")]
            pipeline,
            retarget,
            code_object_version,
            libraries,
            allow_undefined,
            export_functions,
            strip_debug,
            skip_optimizer,
            verify: _,
            cancel: _,
        } = options;
        let mut digest = Digester::default();
        (BUILD, call, target, entry, discriminant(opt_level), max_vgprs, max_sgprs).hash(&mut digest);
        (retarget, allow_undefined, export_functions, strip_debug, skip_optimizer).hash(&mut digest);
        code_object_version.as_ref().map(discriminant).hash(&mut digest);
        Vec::from_iter(libraries.iter().map(crate::Library::digest)).hash(&mut digest);
        #[cfg(feature = "spirv")]
        (pipeline, specialization).hash(&mut digest);
        digest
    }

    fn key(self) -> CacheKey {
        CacheKey(self.0.finalize().into())
    }
}

impl Hasher for Digester {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.clone().finalize().iter().take(8).fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }
}

#[cfg(all(test, feature = "spirv", feature = "llvm"))]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::vulkan::SpecValue;
    use crate::{Abi, Cancel, CodeObjectVersion, Library, OptLevel, Stage};

    fn library(name: &str, value: u32) -> Vec<Library> {
        vec![Library::new(name, format!("define i32 @f() {{ ret i32 {value} }}")).unwrap()]
    }

    #[test]
    fn each_option_that_bears_on_the_output_changes_the_key() {
        type Change = (&'static str, fn(&mut Options));
        let bearing: &[Change] = &[
            ("entry", |it| it.entry = Some(String::new())),
            ("opt_level", |it| it.opt_level = OptLevel::Minimal),
            ("max_vgprs", |it| it.max_vgprs = Some(40)),
            ("max_sgprs", |it| it.max_sgprs = Some(40)),
            ("specialization", |it| it.specialization = vec![(0, SpecValue::Float(0.0))]),
            ("specialization", |it| it.specialization = vec![(0, SpecValue::Float(-0.0))]),
            ("specialization", |it| it.specialization = vec![(0, SpecValue::Bits(0))]),
            ("specialization", |it| it.specialization = vec![(1, SpecValue::Bits(0))]),
            ("pipeline", |it| it.pipeline.descriptors.null = false),
            ("retarget", |it| it.retarget = true),
            ("code_object_version", |it| it.code_object_version = CodeObjectVersion::from_number(5)),
            ("code_object_version", |it| it.code_object_version = CodeObjectVersion::from_number(6)),
            ("libraries", |it| it.libraries = library("a.ll", 1)),
            ("libraries", |it| it.libraries = library("a.ll", 2)),
            ("libraries", |it| it.libraries = library("b.ll", 1)),
            ("allow_undefined", |it| it.allow_undefined = true),
            ("export_functions", |it| it.export_functions = true),
            ("strip_debug", |it| it.strip_debug = true),
            ("skip_optimizer", |it| it.skip_optimizer = true),
        ];
        let neutral: &[Change] =
            &[("verify", |it| it.verify = true), ("cancel", |it| it.cancel = Some(Cancel::default()))];
        let text = format!("{:#?}", Options::default());
        let fields = text.lines().filter_map(|line| Some(line.strip_prefix("    ")?.split_once(':')?.0));
        let fields: BTreeSet<_> = fields.filter(|name| !name.starts_with(' ')).collect();
        assert_eq!(fields, bearing.iter().chain(neutral).map(|change| change.0).collect());

        let key = |change: fn(&mut Options)| {
            let mut options = Options::default();
            change(&mut options);
            CacheKey::of_compile(&"gfx1030".parse().unwrap(), Input::LlvmIr(b""), &options)
        };
        let mut keys = BTreeSet::from([key(|_| {})]);
        neutral.iter().for_each(|&(name, change)| assert!(keys.contains(&key(change)), "{name}"));
        for &(name, change) in bearing {
            assert!(keys.insert(key(change)) && !keys.insert(key(change)), "{name}");
        }
    }

    #[test]
    fn inputs_and_targets_change_the_key() {
        let (options, target) = (Options::default(), "gfx1010".parse::<Target>().unwrap());
        let others = ["gfx1011", "gfx1010:wave32", "gfx1010:wave64", "gfx1010:cumode", "gfx1010:xnack-"];
        let targets = others.map(|name| name.parse().unwrap()).into_iter().chain([target.with_abi(Abi::Pal)]);
        let mut keys =
            Vec::from_iter(targets.map(|it| CacheKey::of_compile(&it, Input::SpirV(b"ab"), &options)));
        let modules = ["a", "b"].map(|name| crate::KernelBuilder::new(name, [1; 3]).finish());
        let inputs = [Input::SpirV(b"ab"), Input::SpirV(b"ba"), Input::IrText(b"ab")];
        let inputs = inputs.into_iter().chain(modules.iter().map(Input::Module));
        keys.extend(inputs.map(|input| CacheKey::of_compile(&target, input, &options)));
        let shader = Shader::new(b"ab");
        let pipelines: [&[Shader]; 7] = [
            &[shader],
            &[shader, shader],
            &[Shader::new(b"a"), Shader::new(b"b")],
            &[Shader { entry: Some("main"), ..shader }],
            &[Shader { stage: Some(Stage::Vertex), ..shader }],
            &[Shader { specialization: Some(&[]), ..shader }],
            &[Shader { specialization: Some(&[(0, SpecValue::Int(1))]), ..shader }],
        ];
        keys.extend(pipelines.map(|shaders| CacheKey::of_link(&target, shaders, &options)));
        assert_eq!(BTreeSet::from_iter(&keys).len(), keys.len());
    }
}
