//! Not every processor runs every test: GCN 1 has no kernels, and CDNA no shaders.

use wavesmith_isa::{Feature, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Programs {
    Kernels,
    Shaders,
}

impl Programs {
    pub fn name(self) -> &'static str {
        match self {
            Programs::Kernels => "kernels",
            Programs::Shaders => "shaders",
        }
    }

    pub fn run_on(self, target: Target) -> bool {
        target.has_feature(match self {
            Programs::Kernels => Feature::Hsa,
            Programs::Shaders => Feature::Graphics,
        })
    }

    /// One processor of each generation that runs them, in each wave size.
    pub fn representatives(self) -> impl Iterator<Item = Target> {
        Target::representatives().filter(move |&target| self.run_on(target))
    }

    /// Every processor that runs them, and the generic targets.
    pub fn processors(self) -> impl Iterator<Item = &'static str> {
        let processors = wavesmith_isa::Processor::ALL.iter().map(|&processor| Target::new(processor));
        processors.filter(move |&target| self.run_on(target)).map(Target::name)
    }
}
