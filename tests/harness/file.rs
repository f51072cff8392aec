//! One test file, and the ways to look at what the compiler makes of it.

use std::path::PathBuf;
use std::{fmt, fs};

use anyhow::{Context, Result, bail};
use wavesmith::{Compiler, Input, Options, Output, inspect};
use wavesmith_ir::{Convention, Module};
use wavesmith_isa::{Feature, Target};
use wavesmith_test_support::{Directive, Programs, assemble, directives};

pub struct TestFile {
    pub name: String,
    pub path: PathBuf,
    /// What the compiler gets. SPIR-V is assembled.
    pub source: Vec<u8>,
    pub directives: Vec<Directive>,
    /// For runs and refusals. By default each generation in each wave size.
    pub targets: Vec<Target>,
    pub options: Options,
}

/// The assembly for a target, or the text after some passes.
#[derive(Clone)]
pub struct View {
    pub target: Target,
    /// As the directive spells it.
    pub target_name: String,
    pub passes: Option<String>,
}

impl fmt::Display for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.passes.iter().try_for_each(|passes| write!(f, "{}.", passes.replace(',', "+")))?;
        f.write_str(&self.target_name.replace(':', "-"))
    }
}

impl TestFile {
    pub fn load(name: &str, path: PathBuf) -> Result<TestFile> {
        let source = fs::read(&path)?;
        let directives = directives(&String::from_utf8_lossy(&source), ";");
        let mut file = TestFile {
            name: name.to_owned(),
            path,
            source,
            directives,
            targets: Vec::new(),
            options: Options::default(),
        };
        if file.is_spirv() {
            file.source = assemble(str::from_utf8(&file.source)?)?;
        }
        file.targets = file.words("targets").map(str::parse).collect::<Result<_, _>>()?;
        if file.targets.is_empty() {
            file.targets = file.all_targets();
        }
        for name in Vec::from_iter(file.words("needs").map(String::from)) {
            let feature = Feature::ALL.iter().find(|it| it.name() == name).context("no such feature")?;
            file.targets.retain(|target| target.has_feature(*feature));
        }
        file.options = file.read_options()?;
        Ok(file)
    }

    /// Each generation that runs the file's entry points, in each wave size.
    fn all_targets(&self) -> Vec<Target> {
        let mut programs = Vec::from_iter(self.is_spirv().then_some(Programs::Shaders));
        // A file that cannot be read is refused everywhere.
        if let Some(Ok(module)) = programs.is_empty().then(|| self.read()) {
            programs.extend(module.entry_points().map(
                |id| match module.functions[id].signature.convention {
                    Convention::Kernel => Programs::Kernels,
                    _ => Programs::Shaders,
                },
            ));
        }
        Target::representatives().filter(|&target| programs.iter().all(|it| it.run_on(target))).collect()
    }

    pub fn read(&self) -> Result<Module> {
        Ok(match Input::detect(&self.source)? {
            Input::IrText(text) => wavesmith_ir::text::parse_module(str::from_utf8(text)?)?,
            _ => wavesmith_llvm::read(&self.source, &wavesmith_llvm::Options::default())?.module,
        })
    }

    /// Reads `TARGET... [after PASS,PASS]`, where the target may be `all`.
    pub fn views(&self, text: &str) -> Result<Vec<View>> {
        let (targets, passes) = text
            .split_once(" after ")
            .map_or((text, None), |(targets, passes)| (targets, Some(passes.trim())));
        let view = |name: &str| {
            Ok(View { target: name.parse()?, target_name: name.to_owned(), passes: passes.map(String::from) })
        };
        if targets.trim() == "all" {
            return self
                .all_targets()
                .into_iter()
                .map(|it| view(&wavesmith::Target::from(it).to_string()))
                .collect();
        }
        targets.split_whitespace().map(view).collect()
    }

    pub fn is_spirv(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "spvasm")
    }

    /// The words of all directives with this key.
    pub fn words(&self, key: &str) -> impl Iterator<Item = &str> {
        self.directives
            .iter()
            .filter(move |directive| directive.key == key)
            .flat_map(|directive| directive.text.split_whitespace())
    }

    fn read_options(&self) -> Result<Options> {
        let mut options = Options::default();
        options.verify = true;
        for word in self.words("options") {
            match word.split_once('=').context("an option is KEY=VALUE")? {
                ("entry", name) => options.entry = Some(name.to_owned()),
                ("max-vgprs", count) => options.max_vgprs = Some(count.parse()?),
                ("max-sgprs", count) => options.max_sgprs = Some(count.parse()?),
                (key, _) => bail!("there is no option `{key}`"),
            }
        }
        Ok(options)
    }

    pub fn compile(&self, target: Target, options: &Options) -> Result<Output, wavesmith::Error> {
        Compiler::new().compile(&target.into(), Input::detect(&self.source)?, options)
    }

    pub fn render(&self, view: &View) -> Result<String> {
        let Some(passes) = &view.passes else {
            return instructions(&self.compile(view.target, &self.options)?);
        };
        Ok(inspect::run_passes(&view.target.into(), &self.source, &passes.split(',').collect::<Vec<_>>())?)
    }
}

/// Each function's code under a line of its costs. Descriptors and metadata would bury it.
fn instructions(output: &Output) -> Result<String> {
    let assembly = output.assembly()?;
    let mut text = String::new();
    let entries = output.entry_points().iter().chain(output.functions());
    for (entry, function) in entries.zip(assembly.split(",@function\n").skip(1)) {
        let of = entry.statistics;
        text += &format!("; {} instructions, {} SGPRs, {} VGPRs", of.instructions, of.sgprs, of.vgprs);
        if of.agprs > 0 {
            text += &format!(", {} AGPRs", of.agprs);
        }
        for (bytes, memory) in
            [(of.lds_bytes, "LDS"), (of.scratch_bytes, "scratch")].into_iter().filter(|used| used.0 > 0)
        {
            text += &format!(", {bytes} bytes of {memory}");
        }
        text += &format!("\n{}\n", function.split("\t.size ").next().unwrap_or(function));
    }
    Ok(text.trim_end().to_owned() + "\n")
}
