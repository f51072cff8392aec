//! What a seed or a file stands for: a function, or a whole pipeline.

use std::path::Path;

use anyhow::Result;
use wavesmith::Output;

use crate::{Checker, Failure, Format, Generated, Outcome, PipelineCase, Setup, pipeline, shrink};

const PIPELINE_EXTENSION: &str = "pipeline";

pub enum Program {
    Function(Generated),
    Pipeline(PipelineCase),
}

impl Program {
    /// The file's extension says which kind its text is.
    pub fn parse(file: &Path, text: &str) -> Result<Program> {
        Ok(match file.extension().is_some_and(|it| it == PIPELINE_EXTENSION) {
            true => Program::Pipeline(text.parse()?),
            false => Program::Function(Generated { case: text.parse()?, has_nested_divergent_loops: false }),
        })
    }

    /// The text that [`Program::parse`] reads, and its extension.
    pub fn text(&self) -> (&'static str, String) {
        match self {
            Program::Function(generated) => ("wsir", generated.case.to_string()),
            Program::Pipeline(case) => (PIPELINE_EXTENSION, case.to_string()),
        }
    }

    /// What the compiler gets as SPIR-V, and its extension. A pipeline's modules are in a script with their results.
    pub fn spirv(&self) -> Result<(&'static str, String)> {
        Ok(match self {
            Program::Function(generated) => ("spvasm", generated.case.spirv()?),
            Program::Pipeline(case) => ("amber", case.amber()?),
        })
    }

    pub fn is_spirv(&self) -> bool {
        !matches!(self, Program::Function(generated) if generated.case.setup.format == Format::Ir)
    }

    pub fn setup_mut(&mut self) -> &mut Setup {
        match self {
            Program::Function(generated) => &mut generated.case.setup,
            Program::Pipeline(case) => &mut case.setup,
        }
    }

    pub fn compile(&self, checker: &mut Checker) -> Result<Output, Failure> {
        match self {
            Program::Function(generated) => checker.compile(&generated.case),
            Program::Pipeline(case) => checker.compile_pipeline(case),
        }
    }

    pub fn check(&self, checker: &mut Checker) -> Outcome {
        match self {
            Program::Function(generated) => checker.check(&generated.case),
            Program::Pipeline(case) => checker.check_pipeline(case),
        }
    }

    pub fn shrink(self, checker: &mut Checker, failure: Failure) -> (Program, Failure) {
        match self {
            Program::Function(generated) => {
                let (case, failure) = shrink(checker, generated.case, failure);
                (Program::Function(Generated { case, ..generated }), failure)
            }
            Program::Pipeline(case) => {
                let (case, failure) = pipeline::shrink(checker, case, failure);
                (Program::Pipeline(case), failure)
            }
        }
    }
}
