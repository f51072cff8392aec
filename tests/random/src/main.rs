//! `cargo random`: runs random programs, shrinks those that fail, and replays them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use clap::{Args, Parser, Subcommand};
use wavesmith_isa::Target;
use wavesmith_random::{Campaign, Checker, Failure, Features, Outcome, Program, Report, Subject};

#[derive(Parser)]
#[command(about = "Holds compiled random programs against the reference interpreter")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// What to check.
    #[arg(long, global = true, value_enum, default_value_t)]
    subject: Subject,
    /// Overrides a part of the setup: tight=true, optimize=none|light|full, format=ir|spirv, target=gfx900.
    #[arg(long, global = true, value_name = "NAME=VALUE")]
    set: Vec<String>,
}

#[derive(Subcommand)]
enum Command {
    /// Runs the programs of consecutive seeds.
    Run {
        #[command(flatten)]
        choice: Choice,
        /// Programs with a defined result to run.
        #[arg(long, default_value_t = 1000)]
        count: u64,
        /// How many failures of each kind to shrink and write out.
        #[arg(long, default_value_t = 1)]
        shrink: usize,
        /// Where they go.
        #[arg(long, default_value = "target/random")]
        out_dir: PathBuf,
    },
    /// Prints the program of a seed.
    Show {
        #[command(flatten)]
        choice: Choice,
        /// As the SPIR-V assembly that the compiler gets. A pipeline's is in an Amber script, with the expected results.
        #[arg(long)]
        spirv: bool,
    },
    /// Runs a program that was written out.
    Replay {
        file: PathBuf,
        /// Prints its assembly first.
        #[arg(long)]
        assembly: bool,
    },
}

#[derive(Args)]
struct Choice {
    /// The first seed.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Uses only these features, such as `branches,loops`, or `none`. They are listed in src/features.rs.
    #[arg(long, value_delimiter = ',', value_parser = feature)]
    only: Vec<Features>,
    /// Leaves these features out.
    #[arg(long, value_delimiter = ',', value_parser = feature)]
    without: Vec<Features>,
    /// Instead of every generation in each wave size.
    #[arg(long, value_delimiter = ',')]
    target: Vec<Target>,
}

fn feature(name: &str) -> Result<Features> {
    Features::from_word(name).or((name == "none").then(Features::empty)).context("there is no such feature")
}

impl Choice {
    fn campaign(&self, settings: &[String]) -> Campaign {
        let mut campaign = Campaign { settings: settings.to_vec(), ..Campaign::default() };
        if !self.only.is_empty() {
            campaign.features = self.only.iter().copied().collect();
        }
        campaign.features -= self.without.iter().copied().collect();
        if !self.target.is_empty() {
            campaign.targets.clone_from(&self.target);
            campaign.has_siblings = false;
        }
        campaign
    }
}

fn main() -> Result<ExitCode> {
    let cli = Cli::parse();
    let passed = match &cli.command {
        Command::Run { choice, count, shrink, out_dir } => {
            // A panic is reported as a failure, and shrinking repeats it thousands of times.
            std::panic::set_hook(Box::new(|_| {}));
            run(cli.subject, &choice.campaign(&cli.set), choice.seed, *count, *shrink, out_dir)?
        }
        Command::Show { choice, spirv } => {
            let program = choice.campaign(&cli.set).program_for(cli.subject, choice.seed)?;
            print!("{}", if *spirv { program.spirv()? } else { program.text() }.1);
            true
        }
        Command::Replay { file, assembly } => {
            replay(&mut Checker::new(cli.subject), file, &cli.set, *assembly)?
        }
    };
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn run(
    subject: Subject,
    campaign: &Campaign,
    first: u64,
    count: u64,
    most: usize,
    folder: &Path,
) -> Result<bool> {
    const PROGRESS_INTERVAL: u64 = 5000;
    let (checker, mut report) = (&mut Checker::new(subject), Report::default());
    for seed in first.. {
        if report.passed + report.failed() as u64 >= count {
            break;
        }
        let program = campaign.program_for(subject, seed)?;
        let outcome = program.check(checker);
        report.add(seed, &program, &outcome);
        match outcome {
            Outcome::Failed(failure) if report.failures[&failure.kind].0.len() <= most => {
                write_shrunk(checker, program, failure, &folder.join(seed.to_string()))?;
            }
            Outcome::Failed(failure) if most > 0 => eprintln!("seed {seed}: {}", failure.kind),
            Outcome::Undefined(error) if most > 0 => eprintln!("seed {seed} has no defined result: {error}"),
            _ => {}
        }
        if (seed - first + 1).is_multiple_of(PROGRESS_INTERVAL) {
            eprintln!("up to seed {seed}: {} passed, {} failed", report.passed, report.failed());
        }
    }
    print!("{report}");
    Ok(report.failures.is_empty())
}

fn write_shrunk(checker: &mut Checker, program: Program, failure: Failure, path: &Path) -> Result<()> {
    let (program, failure) = program.shrink(checker, failure);
    let (extension, text) = program.text();
    let path = &path.with_extension(extension);
    let comment: String = failure.message.lines().map(|line| format!("; {line}\n")).collect();
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, format!("{comment}{text}"))
        .with_context(|| format!("cannot write {}", path.display()))?;
    if let (true, Ok((extension, text))) = (program.is_spirv(), program.spirv()) {
        fs::write(path.with_extension(extension), text)?;
    }
    eprintln!("{}: {}", path.display(), failure.message);
    Ok(())
}

fn replay(checker: &mut Checker, file: &Path, settings: &[String], prints_assembly: bool) -> Result<bool> {
    let text = fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    let mut program = Program::parse(file, &text).with_context(|| file.display().to_string())?;
    settings.iter().try_for_each(|setting| program.setup_mut().set(setting))?;
    if prints_assembly {
        print!("{}", program.compile(checker).map_err(|failure| anyhow!(failure.message))?.assembly()?);
    }
    let outcome = program.check(checker);
    match &outcome {
        Outcome::Passed(_) => println!("passed"),
        Outcome::Undefined(error) => println!("no defined result: {error}"),
        Outcome::Failed(failure) => println!("{}", failure.message),
    }
    Ok(matches!(outcome, Outcome::Passed(_)))
}
