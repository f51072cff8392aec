//! `--measure`: runs scripts, and lone shaders on made-up data, under RADV with ACO's code and with ours. Where the results
//! agree, it sets what each executed on the emulator side by side.

mod invent;
mod reflect;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use rayon::prelude::*;
use tempfile::NamedTempFile;
use walkdir::WalkDir;
use wavesmith::vulkan::DescriptorKind;
use wavesmith_isa::Target;
use wavesmith_test_support::{Scalar, Tolerance};

use self::invent::{Invented, invent};
use super::data::Element;
use super::driver::{self, Driver};
use super::script::Buffer;
use super::shaders::Shaders;
use super::vulkan::{Instance, Meter, Substitute, Vulkan};
use super::{amber, child};
use crate::case::Outcome;
use crate::context::Context;
use crate::driver::Mesa;
use crate::manifest::Row;
use crate::spirv;

/// Both compilers contract and reorder float arithmetic, some of it in 16 bits.
const FLOAT_TOLERANCE: Tolerance = Tolerance::Relative(0.02);
/// Made-up data can make a loop endless.
const STEP_LIMIT: u64 = 500_000;
/// A script's data is its own.
const SCRIPT_STEP_LIMIT: u64 = 20_000_000;
/// Rounding sends a few rays along other paths, so one in this many values of an image of rays may differ.
const STRAY_RAYS: usize = 100;
/// Takes the place of a stage.
const SCRIPT: &str = "script";
const WORST_SHOWN: usize = 10;

/// Executed instructions and modelled cycles.
type Figures = [u64; 2];

struct Measured {
    name: String,
    stage: &'static str,
    ours: Figures,
    theirs: Figures,
}

impl Measured {
    fn ratios(&self) -> [f64; 2] {
        [0, 1].map(|figure| self.ours[figure] as f64 / self.theirs[figure] as f64)
    }

    fn print(&self) {
        let (Measured { name, ours, theirs, .. }, ratios) = (self, self.ratios());
        let cell =
            |figure: usize| format!("{:7} / {:<7} {:.3}", ours[figure], theirs[figure], ratios[figure]);
        println!("{}   {}   {name}", cell(0), cell(1));
    }
}

pub fn is_input(name: &str) -> bool {
    name.ends_with(".spv") || name.ends_with(".amber")
}

/// A script's outputs are its storage buffers, storage images and colour attachments.
fn read(path: &Path) -> Result<Invented> {
    if path.extension().is_some_and(|it| it == "spv") {
        return invent(path);
    }
    let script = amber::parse(&fs::read_to_string(path)?, &path.with_file_name(""))?;
    let mut outputs = BTreeSet::new();
    for pipeline in &script.pipelines {
        let written = pipeline
            .bindings
            .iter()
            .filter(|it| matches!(it.kind, DescriptorKind::StorageBuffer | DescriptorKind::StorageImage));
        outputs.extend(written.flat_map(|it| &it.elements).filter_map(|element| element.buffer));
        outputs.extend(pipeline.colors.iter().map(|color| color.buffer));
    }
    Ok(Invented { script, stage: SCRIPT, outputs: Vec::from_iter(outputs) })
}

/// Measures the `.spv` and `.amber` files below the corpus. An input that cannot be compared is named, and fails the run.
pub fn measure(context: &Context) -> Result<()> {
    context.tools.require(&spirv::TOOLS)?;
    child::require(context, Mesa::Radv)?;
    let mut files = Vec::<(String, PathBuf)>::new();
    for entry in WalkDir::new(&context.corpus).sort_by_file_name() {
        let path = entry?.into_path();
        let name = path.strip_prefix(&context.corpus)?.display().to_string();
        if is_input(&name) && context.wants_case(&name) {
            files.push((name, path));
        }
    }
    ensure!(!files.is_empty(), "{} has no such .spv or .amber file", context.corpus.display());
    let mut failures = 0;
    for &target in &context.targets {
        println!(
            "{target}, wave{}: executed instructions and cycles, ours / ACO's",
            target.wave_size().lanes()
        );
        let results =
            Vec::from_par_iter(files.par_iter().map(|(name, path)| compare(context, name, path, target)));
        let mut all = Vec::new();
        for ((name, _), result) in files.iter().zip(results) {
            match result {
                Ok(measured) => all.push(measured),
                Err(error) => eprintln!("{name}: {error:#}"),
            }
        }
        failures += files.len() - all.len();
        summarize(all, files.len());
    }
    ensure!(failures == 0, "{failures} inputs could not be compared, and are left out above");
    Ok(())
}

fn summarize(mut all: Vec<Measured>, inputs: usize) {
    all.iter().for_each(Measured::print);
    all.sort_by(|a, b| b.ratios()[1].total_cmp(&a.ratios()[1]));
    println!("\nThe worst by cycles:");
    all.iter().take(WORST_SHOWN).for_each(Measured::print);
    println!("\nGeometric means of the {} of {inputs} inputs that are compared:", all.len());
    for stage in [None, Some("compute"), Some("fragment"), Some(SCRIPT)] {
        let part = Vec::from_iter(all.iter().filter(|it| stage.is_none_or(|stage| stage == it.stage)));
        let mean = |figure: usize| {
            f64::exp(part.iter().map(|it| it.ratios()[figure].ln()).sum::<f64>() / part.len() as f64)
        };
        if !part.is_empty() {
            println!(
                "{:8} {:5}   executed {:.3}   cycles {:.3}",
                stage.unwrap_or("all"),
                part.len(),
                mean(0),
                mean(1)
            );
        }
    }
    println!();
}

fn compare(context: &Context, name: &str, path: &Path, target: Target) -> Result<Measured> {
    let Invented { script, stage, outputs } = read(path)?;
    let run = |mesa| {
        let file = NamedTempFile::new()?;
        match child::ask(context, mesa, target, name, &format!("{name}\t{}", file.path().display()))? {
            Outcome::Passed => {}
            Outcome::Unsupported(reason) | Outcome::Failed(reason) => bail!("{reason}"),
        }
        let mut bytes = fs::read(&file)?;
        let results = bytes.split_off(size_of::<Figures>());
        context.keep(name, target, &format!("{}.bin", mesa.name()), &results)?;
        Ok((std::array::from_fn(|figure| u64::from_le_bytes(bytes.as_chunks().0[figure])), results))
    };
    let (theirs, reference) = run(Mesa::Radv).context("with ACO's code")?;
    let before = outputs.iter().flat_map(|&id| &script.buffers[id].bytes);
    ensure!(!before.eq(&reference), "it writes nothing on this data");
    let (ours, results) = run(Mesa::RadvWithOurCode).context("with our code")?;
    let mut start = 0;
    for id in outputs {
        let buffer = &script.buffers[id];
        let range = start..start + buffer.bytes.len();
        start = range.end;
        let (reference, results) = (&reference[range.clone()], &results[range.clone()]);
        let wrong = differences(buffer, reference, results);
        let is_picture = !script.structures.is_empty() && buffer.texels() > 1;
        let excused = if is_picture { buffer.texels() * buffer.element.fields.len() / STRAY_RAYS } else { 0 };
        let Some(&(at, scalar)) = wrong.first().filter(|_| wrong.len() > excused) else { continue };
        let opinion = match run(Mesa::Lavapipe) {
            Ok((_, third)) => opinion(buffer, &wrong, [reference, results], &third[range]),
            Err(error) => format!("lavapipe fails: {error:#}"),
        };
        let [expected, actual] = [reference, results].map(|bytes| scalar.show(bits_at(bytes, at, scalar)));
        bail!(
            "{} of our values in buffer {id} are not ACO's; at byte {at} is {actual}, not {expected}; {opinion}",
            wrong.len()
        );
    }
    Ok(Measured { name: name.to_owned(), stage, ours, theirs })
}

fn is_normalized(element: &Element) -> bool {
    element.format.as_ref().is_some_and(|format| format.name.ends_with("NORM"))
}

fn bits_at(bytes: &[u8], at: usize, scalar: Scalar) -> u64 {
    bytes[at..][..scalar.size()].iter().rfold(0, |bits, &it| bits << 8 | u64::from(it))
}

fn tolerance(element: &Element, scalar: Scalar) -> Tolerance {
    match scalar {
        Scalar::Float(_) => FLOAT_TOLERANCE,
        _ if is_normalized(element) => Tolerance::Ulps(1 << (8 * scalar.size() - 6)),
        _ => Tolerance::Exact,
    }
}

/// The offset and the type of each value that differs. Where ACO's code gives no finite number, Vulkan promises nothing.
fn differences(buffer: &Buffer, reference: &[u8], results: &[u8]) -> Vec<(usize, Scalar)> {
    let element = &buffer.element;
    let starts = (0..reference.len()).step_by(element.stride);
    let values = starts.flat_map(|start| element.fields.iter().map(move |it| (start + it.offset, it.scalar)));
    Vec::from_iter(values.filter(|&(at, scalar)| {
        let [expected, actual] = [reference, results].map(|bytes| bits_at(bytes, at, scalar));
        !tolerance(element, scalar).accepts(scalar, expected, actual) && scalar.to_f64(expected).is_finite()
    }))
}

/// Which of ACO's results and ours a third compiler shares. That is a hint for the reader, and excuses nothing.
fn opinion(buffer: &Buffer, wrong: &[(usize, Scalar)], sides: [&[u8]; 2], third: &[u8]) -> String {
    let [theirs, ours] = sides.map(|side| {
        let agrees = |&&(at, scalar): &&(usize, Scalar)| {
            let [expected, actual] = [side, third].map(|bytes| bits_at(bytes, at, scalar));
            tolerance(&buffer.element, scalar).accepts(scalar, expected, actual)
        };
        wrong.iter().filter(agrees).count()
    });
    format!("lavapipe agrees with ACO on {theirs} of them, and with us on {ours}")
}

/// The child's side. It writes the figures and then the outputs to `answer`.
pub fn execute(
    context: &Context,
    mesa: Mesa,
    name: &str,
    instance: &mut Instance,
    substitute: Option<&Substitute>,
    answer: &Path,
) -> Result<()> {
    let Invented { script, stage, outputs } = read(&context.corpus.join(name))?;
    let step_limit = if stage == SCRIPT { SCRIPT_STEP_LIMIT } else { STEP_LIMIT };
    let meter = (mesa != Mesa::Lavapipe).then(|| Meter::find(step_limit)).transpose()?;
    let row = Row::lone(&context.corpus, name, stage);
    let shaders = Shaders::new(context, &row, &script, context.targets[0]);
    let mut vulkan = Vulkan::new(&script, shaders, instance, substitute)?;
    vulkan.meter = meter.as_ref();
    driver::run(&script, &mut vulkan)?;
    let figures = meter.as_ref().map(Meter::total).unwrap_or_default();
    let mut bytes = Vec::from_iter(figures.into_iter().flat_map(u64::to_le_bytes));
    for id in outputs {
        bytes.extend(vulkan.read(id)?);
    }
    Ok(fs::write(answer, bytes)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suites::scripts::format::TexelFormat;

    #[test]
    fn results_may_differ_by_rounding_and_no_more() {
        let agree = |format, reference: &[u8], results: &[u8]| {
            let buffer = Buffer::new(Element::texel(TexelFormat::parse(format).unwrap()), Vec::new());
            differences(&buffer, reference, results).is_empty()
        };
        let floats = |a: f32, b: f32| agree("R32_SFLOAT", &a.to_le_bytes(), &b.to_le_bytes());
        assert!(floats(1.0, 1.01) && floats(f32::NAN, 1.0) && !floats(1.0, 1.1) && !floats(1.0, f32::NAN));
        assert!(agree("R8_UNORM", &[0, 9], &[0, 10]) && !agree("R8_UNORM", &[0, 9], &[0, 20]));
        assert!(!agree("R8_UINT", &[0, 9], &[0, 10]));
    }

    #[test]
    fn the_third_opinion_is_on_the_values_that_differ() {
        let buffer = Buffer::new(Element::texel(TexelFormat::parse("R8_UINT").unwrap()), Vec::new());
        let sides: [&[u8]; 2] = [&[1, 1, 1, 1, 1], &[1, 2, 2, 2, 2]];
        let wrong = differences(&buffer, sides[0], sides[1]);
        assert_eq!(
            opinion(&buffer, &wrong, sides, &[1, 1, 2, 2, 3]),
            "lavapipe agrees with ACO on 1 of them, and with us on 2"
        );
    }
}
