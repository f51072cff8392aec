//! What one compile takes: a file, the files that are linked, or a pipeline file with all that it names.

mod members;
mod pipeline_file;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use wavesmith::inspect::Observer;
use wavesmith::vulkan::{self, Shader};
use wavesmith::{Compiler, EntryPoint, ErrorKind, Input, Options, Output, Stage, Target};

use self::members::Member;
pub use self::pipeline_file::SUFFIX as PIPELINE_SUFFIX;
use self::pipeline_file::{PathOr, PipelineFile};
use crate::constants::{self, Constant, Name};
use crate::diagnostics::{Fault, Format, Message, Source, wrong_usage};
use crate::files;
use crate::settings::{self, Settings};

/// The files of a unit, which are known before most of them are read.
pub struct Request {
    /// As on the command line.
    paths: Vec<PathBuf>,
    links: bool,
    /// What is known of a lone path.
    start: Result<Start, Fault>,
}

enum Start {
    Unread,
    Read(Source),
    Pipeline(PipelineFile),
}

impl Request {
    /// Several paths are the shaders of one pipeline, and so is a lone one if it `links`.
    pub fn new(paths: Vec<PathBuf>, links: bool) -> Result<Request> {
        let is_pipeline = |path: &&PathBuf| pipeline_file::is_json(path, &files::start(path));
        let start = match &paths[..] {
            [path] if files::is_read_early(path) || is_pipeline(&path) => Start::read(path),
            [_] => Ok(Start::Unread),
            several => match several.iter().find(is_pipeline) {
                Some(path) => {
                    let name = files::display_name(path);
                    return Err(wrong_usage(format!(
                        "{name} is a pipeline file, so it is linked with nothing else"
                    )));
                }
                None => Ok(Start::Unread),
            },
        };
        Ok(Request { paths, links, start })
    }

    pub fn path(&self) -> &Path {
        &self.paths[0]
    }

    /// Those that a pipeline file names.
    pub fn named_files(&self) -> impl Iterator<Item = &PathBuf> {
        let file = if let Ok(Start::Pipeline(file)) = &self.start { Some(file) } else { None };
        file.into_iter().flat_map(PipelineFile::files)
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.paths.iter().chain(self.named_files())
    }

    /// `options` are those that `settings` give.
    pub fn read(self, settings: &Settings, options: &Options) -> Result<Unit> {
        let mut unit = Unit { options: options.clone(), ..Unit::default() };
        let name = files::display_name(self.path());
        match self.start? {
            Start::Unread => {
                unit.sources = self.paths.iter().map(|path| Source::read(path)).collect::<Result<_>>()?
            }
            Start::Read(source) => unit.sources = vec![source],
            Start::Pipeline(file) => {
                unit.read_named(file).map_err(|error| Fault::from(error).in_file(&name))?;
                unit.pipeline_file = Some(name);
            }
        }
        // A constant that is for one stage needs the stages to be named.
        let is_staged = settings.constants.iter().any(|constant| constant.name.stage.is_some());
        let is_spirv = || matches!(Input::detect(&unit.sources[0].bytes), Ok(Input::SpirV(_)));
        if unit.members.is_empty() && (self.links || is_staged && is_spirv()) {
            unit.members = members::of_files(&unit.sources, options.entry.as_deref())?;
            if !self.links && unit.members.len() < unit.entry_points_wanted() {
                let advice = "so a --spec for one stage needs --entry or --link";
                anyhow::bail!("{} holds shaders of several pipelines, {advice}", unit.sources[0].name);
            }
        }
        for member in &mut unit.members {
            let [of_file, of_command] =
                [&unit.own_constants, &settings.constants].map(|it| constants::for_stage(it, member.stage));
            member.constants =
                of_file.chain(member.own_constants.iter().copied()).chain(of_command).collect();
        }
        Ok(unit)
    }
}

impl Start {
    fn read(path: &Path) -> Result<Start, Fault> {
        let source = Source::read(path)?;
        if !pipeline_file::is_json(path, &source.bytes) {
            return Ok(Start::Read(source));
        }
        let folder = path.parent().filter(|_| files::is_regular(path)).unwrap_or(Path::new(""));
        PipelineFile::parse(&source, folder).map(Start::Pipeline)
    }
}

#[derive(Default)]
pub struct Unit {
    pub sources: Vec<Source>,
    pub options: Options,
    /// Without any, the only source is compiled as a whole.
    members: Vec<Member>,
    pipeline_file: Option<String>,
    /// Those of the pipeline file.
    own_constants: Vec<Constant>,
}

impl Unit {
    fn read_named(&mut self, file: PipelineFile) -> Result<()> {
        for (source, named) in file.stages.into_iter().enumerate() {
            let place =
                || named.stage.map_or(format!("shader {source}"), |it| format!("the {} stage", it.name()));
            let read = self.sources.push_mut(Source::read(&named.path).with_context(place)?);
            self.members.push(Member {
                source,
                stage: named.stage.or_else(|| members::only_stage(read, named.entry.as_deref())),
                entry: named.entry,
                own_constants: named.constants,
                ..Member::default()
            });
        }
        match file.state {
            Some(PathOr::Path(path)) => self.options.pipeline = settings::read_description(&path)?,
            Some(PathOr::Object(state)) => self.options.pipeline = *state,
            None => {}
        }
        self.own_constants = file.constants;
        Ok(())
    }

    fn entry_points_wanted(&self) -> usize {
        let entries = vulkan::entry_points(&self.sources[0].bytes).unwrap_or_default();
        entries.iter().filter(|entry| self.options.entry.as_ref().is_none_or(|name| *name == entry.0)).count()
    }

    /// What messages and statistics call it.
    pub fn name(&self) -> &str {
        self.pipeline_file.as_ref().unwrap_or(&self.sources[0].name)
    }

    pub fn is_object(&self) -> bool {
        self.pipeline_file.is_none() && matches!(&self.sources[..], [source] if source.is_object())
    }

    /// Whether each member's stage is known, and one is this.
    pub fn has_stage(&self, stage: Stage) -> Option<bool> {
        self.members.iter().try_fold(false, |has, member| Some(has | (member.stage? == stage)))
    }

    pub fn source_of(&self, stage: Stage) -> Option<&Source> {
        Some(&self.sources[self.members.iter().find(|member| member.stage == Some(stage))?.source])
    }

    /// Adds a shader that the command itself brings.
    pub fn add(&mut self, source: Source, entry: &str) {
        self.members.push(Member {
            source: self.sources.len(),
            entry: Some(entry.into()),
            ..Member::default()
        });
        self.sources.push(source);
    }

    /// If it is one offload bundle: the same with the entry that fits `target`, and the target that the entry names.
    pub fn unbundled(&self, target: Option<&Target>) -> Result<Option<(Unit, Option<Target>)>, Fault> {
        let entry = if self.members.is_empty() { self.sources[0].unbundled(target)? } else { None };
        let unit = |source| Unit { sources: vec![source], options: self.options.clone(), ..Unit::default() };
        Ok(entry.map(|(source, named)| (unit(source), named)))
    }

    pub fn compile<'a>(
        &'a self,
        compiler: &mut Compiler,
        target: &Target,
        observer: Option<&'a mut Observer<'a>>,
    ) -> Result<Output, Fault> {
        let shader = |member: &'a Member| {
            let mut shader = Shader::new(&self.sources[member.source].bytes);
            (shader.stage, shader.entry) = (member.stage, member.entry.as_deref());
            shader.specialization = Some(&member.constants);
            shader
        };
        let (shaders, options) = (Vec::from_iter(self.members.iter().map(shader)), &self.options);
        let input = || Input::detect(&self.sources[0].bytes);
        let result = match observer {
            None if shaders.is_empty() => input().and_then(|input| compiler.compile(target, input, options)),
            None => compiler.link(target, &shaders, options),
            Some(observer) if shaders.is_empty() => {
                input().and_then(|input| compiler.compile_observed(target, input, options, observer))
            }
            Some(observer) => compiler.link_observed(target, &shaders, options, observer),
        };
        result.map_err(|error| {
            let (diagnostic, mut fault) = (error.diagnostic(), Message::refusal(&error, self.inputs()));
            let is_of_whole =
                error.kind() == ErrorKind::Options && diagnostic.input == 0 && diagnostic.location.is_none();
            match &self.pipeline_file {
                Some(name) if is_of_whole => return fault.in_file(name),
                name => fault.message.input = fault.message.input.take().or(name.clone()),
            }
            fault
        })
    }

    /// The file of each input that the compiler counts.
    fn inputs(&self) -> impl Iterator<Item = &Source> {
        let sources = self.members.iter().map(|member| &self.sources[member.source]);
        sources.chain(self.sources.first())
    }

    /// The compiler's, and those of a pipeline file's constants.
    pub fn warnings(&self, output: &Output) -> Vec<Message> {
        let found = self.constants_found(&self.own_constants);
        let of_members = self.members.iter().enumerate().flat_map(|(index, member)| {
            let has = |id| {
                vulkan::specialization_ids(&self.sources[member.source].bytes)
                    .is_ok_and(|ids| ids.contains(id))
            };
            let unknown = member.own_constants.iter().filter(move |it| !has(&it.0));
            unknown.map(move |it| {
                format!("{} has no effect: shader {index} has no specialisation constant with that id", it.0)
            })
        });
        let unused = constants::without_effect(&self.own_constants, &found).into_iter().chain(of_members);
        let unused =
            unused.map(|text| Message::plain_warning(format!("the constant {text}")).in_file(self.name()));
        let warning = |diagnostic| {
            let mut message = Message::warning(diagnostic, self.inputs());
            message.input = message.input.take().or(self.pipeline_file.clone());
            message
        };
        output.warnings().iter().map(warning).chain(unused).collect()
    }

    /// The specialisation constants that it has, if any are `wanted`.
    pub fn constants_found(&self, wanted: &[Constant]) -> HashSet<Name> {
        let stages = self.members.iter().map(|member| member.stage).chain([None]);
        let names = self.inputs().zip(stages).filter(|_| !wanted.is_empty()).flat_map(|(source, stage)| {
            let ids = vulkan::specialization_ids(&source.bytes).unwrap_or_default();
            ids.into_iter().flat_map(move |id| [stage, None].map(|stage| Name { stage, id }))
        });
        names.collect()
    }

    /// The only compile of a command. It shows the warnings.
    pub fn compile_alone(&self, settings: &Settings, target: Target, format: Format) -> Result<Output> {
        let output = self.compile(&mut Compiler::new(), &settings.target(target)?, None)?;
        self.warnings(&output).iter().for_each(|warning| warning.print(format));
        settings.warn_of_other_constants(&self.constants_found(&settings.constants), format);
        Ok(output)
    }

    /// The files of the one or two shaders that `entry` runs. Of a compile that failed there is only the `index`
    /// of the program, which tells the file unless stages are merged.
    pub fn sources_of(&self, entry: Option<&EntryPoint>, index: usize) -> Vec<&Source> {
        let input = |index| self.inputs().nth(index).unwrap_or(&self.sources[0]);
        match entry.map(|entry| &entry.shaders[..]) {
            Some([]) => vec![input(0)],
            Some(shaders) => shaders.iter().map(|shader| input(shader.0)).collect(),
            None if self.members.len() <= 2 => vec![input(index)],
            None => Vec::new(),
        }
    }

    /// The files of `count` shaders that were linked, in their order.
    pub fn linked_sources(&self, count: usize) -> Vec<&Source> {
        self.inputs().chain(std::iter::repeat(&self.sources[0])).take(count).collect()
    }

    /// The file by which statistics know an entry point. One shader may be in many pipeline files.
    pub fn file_of(&self, entry: &EntryPoint) -> &str {
        let last = self.sources_of(Some(entry), 0).pop().unwrap_or(&self.sources[0]);
        self.pipeline_file.as_ref().unwrap_or(&last.name)
    }
}
