//! The options of a compile, which `compile`, `run` and `draw` share.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use wavesmith::vulkan::{self, Pipeline, Shader, SpecValue};
use wavesmith::{CodeObjectVersion, Library, OptLevel, Options, Output, Stage, Target};

use crate::diagnostics::{Format, Message, Source, wrong_usage};
use crate::files;

pub const VULKAN: &str = "Vulkan shaders";
const LINKING: &str = "Linking";
/// The processor that is emulated when none is named.
pub const DEFAULT_TARGET: &str = "gfx1030";

#[derive(clap::Args)]
pub struct Settings {
    /// Lanes in a wave [default: the input's, else the processor's]
    #[arg(long, value_name = "LANES", value_parser = wave_sizes())]
    wave: Option<u32>,
    /// Take only this entry point; of a vertex and a fragment shader, both as VERTEX,FRAGMENT
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// -O0 compiles fastest; -O1, -O2 and -O3 all optimise fully [default: 2]
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(..=3))]
    opt_level: Option<u8>,
    /// Use at most this many VGPRs, and spill what does not fit
    #[arg(long, value_name = "N")]
    max_vgprs: Option<u32>,
    /// Use at most this many SGPRs
    #[arg(long, value_name = "N")]
    max_sgprs: Option<u32>,
    /// Compile LLVM IR that was made for another generation or xnack setting, although it may then compute wrong values
    #[arg(long)]
    retarget: bool,
    /// The version of an HSA code object [default: 6 for a generic target and for IR that says so, else 5]
    #[arg(long, value_name = "N", value_parser = code_object_versions())]
    code_object_version: Option<CodeObjectVersion>,
    /// Leave the source lines of an input with debug information out of the object
    #[arg(long)]
    strip_debug: bool,
    /// Link what the input uses of this bitcode, LLVM IR text or IR text. May be repeated
    #[arg(long = "library", value_name = "FILE", help_heading = LINKING)]
    libraries: Vec<PathBuf>,
    /// Link ROCm's device libraries from this folder, and set their control constants
    #[arg(long, value_name = "DIR", help_heading = LINKING)]
    device_libs: Option<PathBuf>,
    /// Leave undefined symbols to a linker, as --emit asm does
    #[arg(long, help_heading = LINKING)]
    allow_undefined: bool,
    /// Compile every function that is not internal, and give it a symbol
    #[arg(long, help_heading = LINKING)]
    export_functions: bool,
    /// Set a specialisation constant to a number, true, false, or bits such as 0x3f800000
    #[arg(long = "spec", value_name = "ID=VALUE", value_delimiter = ',', value_parser = parse_constant, help_heading = VULKAN)]
    constants: Vec<(u32, SpecValue)>,
    /// Read the descriptor layout, vertex input and colour targets from this JSON file
    #[arg(long, value_name = "FILE", help_heading = VULKAN)]
    pipeline: Option<PathBuf>,
}

/// The values of `--wave`.
pub fn wave_sizes() -> impl TypedValueParser<Value = u32> {
    PossibleValuesParser::new(["32", "64"]).try_map(|lanes| lanes.parse::<u32>())
}

fn code_object_versions() -> impl TypedValueParser<Value = CodeObjectVersion> {
    let version =
        |text: String| text.parse().ok().and_then(CodeObjectVersion::from_number).ok_or("no version");
    PossibleValuesParser::new(["5", "6"]).try_map(version)
}

/// The target with that option.
pub fn in_wave_size(target: Target, wave: Option<u32>) -> Result<Target> {
    let Some(lanes) = wave else { return Ok(target) };
    if target.wave_size().is_some_and(|chosen| chosen != lanes) {
        return Err(wrong_usage(format!("--wave {lanes} contradicts --target {target}")));
    }
    target.with_wave_size(lanes).map_err(|error| wrong_usage(error.to_string()))
}

impl Settings {
    pub fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        options.entry.clone_from(&self.entry);
        options.opt_level = if self.opt_level == Some(0) { OptLevel::Minimal } else { OptLevel::Full };
        options.max_vgprs = self.max_vgprs;
        options.max_sgprs = self.max_sgprs;
        options.retarget = self.retarget;
        options.code_object_version = self.code_object_version;
        options.strip_debug = self.strip_debug;
        options.allow_undefined = self.allow_undefined;
        options.export_functions = self.export_functions;
        options.specialization.clone_from(&self.constants);
        if let Some(path) = &self.pipeline {
            options.pipeline = Pipeline::from_json(&files::read_text(path)?)
                .with_context(|| format!("{} is no pipeline description", files::display_name(path)))?;
        }
        let refusal = |error| Message::refusal(&error, &[]);
        for path in &self.libraries {
            options
                .libraries
                .push(Library::new(files::display_name(path), files::read(path)?).map_err(refusal)?);
        }
        if let Some(folder) = &self.device_libs {
            let paths = Library::device_library_paths(folder).map_err(refusal)?;
            let mapped = paths.iter().map(|path| Ok((files::display_name(path), files::map(path)?)));
            options.libraries.push(Library::device_libraries_from(mapped.collect::<Result<Vec<_>>>()?));
        }
        Ok(options)
    }

    /// The files that `options` reads.
    pub fn files(&self) -> Vec<PathBuf> {
        let device =
            self.device_libs.iter().flat_map(|it| Library::device_library_paths(it).unwrap_or_default());
        self.pipeline.iter().chain(&self.libraries).cloned().chain(device).collect()
    }

    /// The target in the wave size that was asked for.
    pub fn target(&self, target: Target) -> Result<Target> {
        in_wave_size(target, self.wave)
    }

    /// Refuses the options that could only have changed an object when it was compiled.
    pub fn check_for_object(&self) -> Result<()> {
        let given = [
            ("--wave", self.wave.is_some()),
            ("-O", self.opt_level.is_some()),
            ("--max-vgprs", self.max_vgprs.is_some()),
            ("--max-sgprs", self.max_sgprs.is_some()),
            ("--retarget", self.retarget),
            ("--code-object-version", self.code_object_version.is_some()),
            ("--strip-debug", self.strip_debug),
            ("--library", !self.libraries.is_empty()),
            ("--device-libs", self.device_libs.is_some()),
            ("--allow-undefined", self.allow_undefined),
            ("--export-functions", self.export_functions),
            ("--spec", !self.constants.is_empty()),
        ];
        match given.into_iter().find(|option| option.1) {
            Some((option, _)) => Err(wrong_usage(format!("{option} does not apply to a compiled object"))),
            None => Ok(()),
        }
    }

    /// The ids of the specialisation constants in `sources`, if any is to be set.
    pub fn constants_of(&self, sources: &[Source]) -> BTreeSet<u32> {
        let sources = sources.iter().filter(|_| !self.constants.is_empty());
        sources.flat_map(|source| vulkan::specialization_ids(&source.bytes).unwrap_or_default()).collect()
    }

    /// Warns of each `--spec` whose id is not among `found`.
    pub fn warn_of_other_constants(&self, found: &BTreeSet<u32>, format: Format) {
        let ids: BTreeSet<_> = self.constants.iter().map(|constant| constant.0).collect();
        for id in ids.difference(found) {
            let text =
                format!("--spec {id} has no effect: no input has a specialisation constant with that id");
            Message::plain_warning(text).print(format);
        }
    }

    /// Shows the warnings of the only compile of a command, or gives its refusal.
    pub fn accept(
        &self,
        result: Result<Output, wavesmith::Error>,
        sources: &[Source],
        format: Format,
    ) -> Result<Output> {
        let output = result.map_err(|error| Message::refusal(&error, sources))?;
        output.warnings().iter().for_each(|warning| Message::warning(warning, sources).print(format));
        self.warn_of_other_constants(&self.constants_of(sources), format);
        Ok(output)
    }
}

fn parse_constant(text: &str) -> Result<(u32, SpecValue)> {
    let (id, value) = text.split_once('=').context("expected ID=VALUE")?;
    let digits = value.strip_prefix("0x").or(value.strip_prefix("0X"));
    let value = match (value.parse(), value.parse(), value.parse(), digits) {
        (Ok(truth), ..) => SpecValue::Bool(truth),
        // No integer is a negative zero.
        (_, Ok(integer), ..) if value != "-0" => SpecValue::Int(integer),
        (.., Ok(float), _) => SpecValue::Float(float),
        (.., Some(digits)) => SpecValue::ExactBits(u64::from_str_radix(digits, 16)?),
        _ => bail!("the value must be a number, true or false"),
    };
    Ok((id.parse().context("the id must be the constant's number, its `constant_id`")?, value))
}

/// The stages to link: one from each file, or both from the only one.
pub fn shaders<'a>(sources: &'a [Source], options: &'a Options) -> Vec<Shader<'a>> {
    let stages = match sources {
        [_] => [Some(Stage::Vertex), Some(Stage::Fragment)],
        _ => [None; 2],
    };
    let names = options.entry.as_deref().and_then(|names| names.split_once(','));
    let shader = |(index, source): (usize, &'a Source)| {
        let mut shader = Shader::new(&source.bytes);
        (shader.stage, shader.entry) = (stages[index], names.map(|(first, second)| [first, second][index]));
        shader
    };
    sources.iter().cycle().take(2).enumerate().map(shader).collect()
}
