//! Runs the tests in `tests/files`. Each is an input for the compiler, with directives in its
//! comments that say what must hold. docs/testing.md describes them.

mod execute;
mod expect;
mod file;
mod golden;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use libtest_mimic::{Arguments, Trial};
use walkdir::WalkDir;
use wavesmith_test_support::{Directive, launches};

use crate::file::TestFile;
use crate::golden::Golden;

const INPUT_EXTENSIONS: [&str; 4] = ["spvasm", "ll", "wsir", "mir"];

#[derive(Default)]
struct Plan {
    trials: Vec<Trial>,
    /// The goldens that some directive accounts for.
    goldens: HashSet<PathBuf>,
}

fn main() -> Result<ExitCode> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("files");
    let (mut plan, mut others) = (Plan::default(), Vec::new());
    for entry in WalkDir::new(&root).sort_by_file_name() {
        let path = entry?.into_path();
        let name = path.strip_prefix(&root)?.display().to_string();
        if path.extension().is_some_and(|found| INPUT_EXTENSIONS.iter().any(|known| found == *known)) {
            if let Err(error) = TestFile::load(&name, path).and_then(|file| plan.add_file(&Arc::new(file))) {
                plan.add(name, move || Err(error));
            }
        } else if path.is_file() {
            others.push((name, path));
        }
    }
    others.retain(|(_, path)| !plan.goldens.contains(path));
    for (name, _) in others {
        plan.add(name, || bail!("no directive accounts for this file"));
    }
    Ok(libtest_mimic::run(&Arguments::from_args(), plan.trials).exit_code())
}

impl Plan {
    fn add(&mut self, name: String, check: impl FnOnce() -> Result<()> + Send + 'static) {
        self.trials.push(Trial::test(name, || check().map_err(|error| format!("{error:#}").into())));
    }

    fn add_file(&mut self, file: &Arc<TestFile>) -> Result<()> {
        let count = self.trials.len();
        for directive in &file.directives {
            self.add_directive(file, directive).with_context(|| format!("line {}", directive.line))?;
        }
        let launches: Arc<[_]> = launches(&file.directives)?.into();
        if !launches.is_empty() {
            for &target in &file.targets {
                let (file, launches) = (file.clone(), launches.clone());
                let name = format!("{} run {}", file.name, wavesmith::Target::from(target));
                self.add(name, move || execute::on_emulator(&file, &launches, target));
            }
            // The interpreter does not model Vulkan's resources, or machine instructions.
            if !file.is_spirv() && !execute::holds_instructions(file) {
                let (file, name) = (file.clone(), format!("{} interpret", file.name));
                self.add(name, move || execute::on_interpreter(&file, &launches));
            }
        }
        if self.trials.len() == count {
            bail!("the file has no directive that tests anything");
        }
        Ok(())
    }

    fn add_directive(&mut self, file: &Arc<TestFile>, directive: &Directive) -> Result<()> {
        let Directive { line, key, text } = directive.clone();
        let name = format!("{} {key}", file.name);
        match key.as_str() {
            "golden" => {
                for view in file.views(&text)? {
                    let golden = Golden::of(&file.path, &view);
                    self.goldens.insert(golden.path.clone());
                    let file = file.clone();
                    self.add(format!("{name} {view}"), move || golden.check(&file.render(&view)?));
                }
            }
            "expect" => {
                let (views, claim) = text.split_once(" has ").context("expected `VIEWS has CLAIM`")?;
                let claim = expect::Claim::parse(claim)?;
                for view in file.views(views)? {
                    let (file, claim) = (file.clone(), claim.clone());
                    self.add(format!("{name}:{line} {view}"), move || claim.check(&file, &view));
                }
            }
            "resume" => {
                for view in file.views(&text)? {
                    let file = file.clone();
                    self.add(format!("{name} {view}"), move || expect::resumption(&file, view));
                }
            }
            "pixels" => {
                let golden = Golden { path: file.path.with_extension("pixels") };
                self.goldens.insert(golden.path.clone());
                let file = file.clone();
                self.add(name, move || golden.check(&execute::on_quads(&file)?));
            }
            "refuse" => {
                let file = file.clone();
                self.add(name, move || expect::refusal(&file, &text));
            }
            "run" | "arg" | "targets" | "needs" | "options" | "approximations" => {}
            _ => bail!("`{key}:` is not a directive; prose starts with a capital letter"),
        }
        Ok(())
    }
}
