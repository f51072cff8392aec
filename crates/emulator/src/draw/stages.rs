//! Which hardware stages a draw has before the rasteriser, and their shaders.

use wavesmith_elf::pal::Stage;
use wavesmith_isa::Feature;
use wavesmith_isa::registers::vgt_shader_stages_en::*;
use wavesmith_isa::registers::{Field, RegisterFile};

use super::require;
use crate::error::Error;
use crate::launch::shader::{Shader, Source};
use crate::memory::Memory;

/// Values of `ES_EN`.
const ES_IS_DOMAIN_SHADER: u32 = 1;
const ES_IS_VERTEX_SHADER: u32 = 2;
/// Values of `VS_EN`.
const VS_IS_VERTEX_SHADER: u32 = 0;
const VS_IS_DOMAIN_SHADER: u32 = 1;
const VS_IS_COPY_SHADER: u32 = 2;

/// HS with its LS, or GS with its ES.
pub(super) struct Pair<'a> {
    /// Only where the two are not merged.
    pub first: Option<Shader<'a>>,
    pub second: Shader<'a>,
}

/// What makes the vertices that the rasteriser gets.
pub(super) enum Last<'a> {
    Vertex(Shader<'a>),
    /// With its copy shader.
    Geometry(Box<Pair<'a>>, Shader<'a>),
    Ngg(Shader<'a>),
}

pub(super) struct Stages<'a> {
    pub hull: Option<Pair<'a>>,
    pub last: Last<'a>,
}

impl<'a> Stages<'a> {
    pub fn read(memory: &Memory, source: Source<'a>, registers: &RegisterFile) -> Result<Self, Error> {
        let target = source.target();
        let is_ngg =
            registers.is_set(PRIMGEN_EN) || (target.has_feature(Feature::Ngg) && !registers.has(PRIMGEN_EN));
        require(
            target.has_feature(if is_ngg { Feature::Ngg } else { Feature::LegacyVertexStage }),
            "the processor lacks this vertex stage",
        )?;
        check_enables(registers, is_ngg)?;
        let read = |stage| Shader::read(memory, source, registers, stage);
        let pair = |first, second| {
            let first = (!target.has_feature(Feature::MergedStages)).then(|| read(first)).transpose()?;
            Ok::<_, Error>(Pair { first, second: read(second)? })
        };
        Ok(Stages {
            hull: registers.is_set(HS_EN).then(|| pair(Stage::Ls, Stage::Hs)).transpose()?,
            last: match (is_ngg, registers.is_set(GS_EN)) {
                (true, _) => Last::Ngg(read(Stage::Gs)?),
                (false, true) => Last::Geometry(pair(Stage::Es, Stage::Gs)?.into(), read(Stage::Vs)?),
                (false, false) => Last::Vertex(read(Stage::Vs)?),
            },
        })
    }
}

/// `HS_EN`, `GS_EN` and NGG decide the other enables.
fn check_enables(registers: &RegisterFile, is_ngg: bool) -> Result<(), Error> {
    let (has_hull, has_geometry) = (registers.is_set(HS_EN), registers.is_set(GS_EN));
    let is = |field: Field, value: u32| !registers.has(field) || registers.get(field) == value;
    require(is(LS_EN, has_hull.into()), "LS_EN must be on exactly if HS_EN is")?;
    let es = match (has_geometry || is_ngg, has_hull) {
        (false, _) => 0,
        (true, true) => ES_IS_DOMAIN_SHADER,
        (true, false) => ES_IS_VERTEX_SHADER,
    };
    require(
        is(ES_EN, es) || registers.is_set(GS_FAST_LAUNCH),
        "ES_EN must say which shader feeds the GS, if there is one",
    )?;
    let vs = match (has_geometry, has_hull) {
        (true, _) => VS_IS_COPY_SHADER,
        (false, true) => VS_IS_DOMAIN_SHADER,
        (false, false) => VS_IS_VERTEX_SHADER,
    };
    require(is_ngg || is(VS_EN, vs), "VS_EN must say which shader the VS is")
}
