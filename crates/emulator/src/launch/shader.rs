//! Reads how to start the waves of one hardware stage from its registers.

use wavesmith_elf::pal::Stage;
use wavesmith_isa::registers::*;
use wavesmith_isa::{Feature, Target, WaveSize};

use crate::alu::float::Mode;
use crate::device::Program;
use crate::error::Error;
use crate::exec::{ScratchPlace, Setup};
use crate::memory::{Memory, WINDOW};
use crate::word::Word;

/// What PAL's scratch descriptor and base registers point to. Each wave's own memory lies somewhere after it.
pub(crate) const PAL_SCRATCH_BASE: u64 = WINDOW + 0x8000;
const SHARED_VGPR_GRANULE: u32 = 8;
const SGPR_GRANULE: u32 = 8;

/// Where a stage's settings are.
pub(crate) struct StageRegisters {
    pub code: [Field; 2],
    pub user_data: Field,
    pub scratch_base: [Field; 2],
    /// The number of waves that the scratch ring holds, and the size of each.
    pub scratch_ring: [Field; 2],
    pub wave32: Field,
    /// VGPRs, SGPRs, float mode, DX10 clamp, IEEE mode and 16-bit overflow.
    resources: [Field; 6],
    scratch_enable: Field,
    /// The count, and its sixth bit.
    user_sgprs: (Field, Option<Field>),
    shared_vgprs: Field,
    wgp: Option<Field>,
    lds: Option<Field>,
}

macro_rules! resources {
    ($first:ident) => {
        resources!($first, $first::FP16_OVFL)
    };
    ($first:ident, $overflow:expr) => {{
        use $first::*;
        [VGPRS, SGPRS, FLOAT_MODE, DX10_CLAMP, IEEE_MODE, $overflow]
    }};
}

const COMPUTE: StageRegisters = StageRegisters {
    code: [COMPUTE_PGM_LO, compute_pgm_hi::DATA],
    user_data: COMPUTE_USER_DATA,
    scratch_base: [COMPUTE_DISPATCH_SCRATCH_BASE_LO, COMPUTE_DISPATCH_SCRATCH_BASE_HI],
    scratch_ring: [compute_tmpring_size::WAVES, compute_tmpring_size::WAVESIZE],
    wave32: compute_dispatch_initiator::CS_W32_EN,
    resources: resources!(compute_pgm_rsrc1),
    scratch_enable: compute_pgm_rsrc2::SCRATCH_EN,
    user_sgprs: (compute_pgm_rsrc2::USER_SGPR, None),
    shared_vgprs: compute_pgm_rsrc3::SHARED_VGPR_CNT,
    wgp: Some(compute_pgm_rsrc1::WGP_MODE),
    lds: Some(compute_pgm_rsrc2::LDS_SIZE),
};
const PIXEL: StageRegisters = StageRegisters {
    code: [SPI_SHADER_PGM_LO_PS, spi_shader_pgm_hi_ps::MEM_BASE],
    user_data: SPI_SHADER_USER_DATA_PS,
    scratch_base: [SPI_GFX_SCRATCH_BASE_LO, SPI_GFX_SCRATCH_BASE_HI],
    scratch_ring: [spi_tmpring_size::WAVES, spi_tmpring_size::WAVESIZE],
    wave32: spi_ps_in_control::PS_W32_EN,
    resources: resources!(spi_shader_pgm_rsrc1_ps),
    scratch_enable: spi_shader_pgm_rsrc2_ps::SCRATCH_EN,
    user_sgprs: (spi_shader_pgm_rsrc2_ps::USER_SGPR, Some(spi_shader_pgm_rsrc2_ps::USER_SGPR_MSB)),
    shared_vgprs: spi_shader_pgm_rsrc2_ps::SHARED_VGPR_CNT,
    wgp: None,
    lds: Some(spi_shader_pgm_rsrc2_ps::EXTRA_LDS_SIZE),
};
const VERTEX: StageRegisters = StageRegisters {
    code: [SPI_SHADER_PGM_LO_VS, spi_shader_pgm_hi_vs::MEM_BASE],
    user_data: SPI_SHADER_USER_DATA_VS,
    wave32: vgt_shader_stages_en::VS_W32_EN,
    resources: resources!(spi_shader_pgm_rsrc1_vs),
    scratch_enable: spi_shader_pgm_rsrc2_vs::SCRATCH_EN,
    user_sgprs: (spi_shader_pgm_rsrc2_vs::USER_SGPR, Some(spi_shader_pgm_rsrc2_vs::USER_SGPR_MSB)),
    shared_vgprs: spi_shader_pgm_rsrc2_vs::SHARED_VGPR_CNT,
    lds: None,
    ..PIXEL
};
const MERGED_GEOMETRY: StageRegisters = StageRegisters {
    code: [SPI_SHADER_PGM_LO_ES, spi_shader_pgm_hi_es::MEM_BASE],
    user_data: SPI_SHADER_USER_DATA_GS,
    wave32: vgt_shader_stages_en::GS_W32_EN,
    resources: resources!(spi_shader_pgm_rsrc1_gs),
    scratch_enable: spi_shader_pgm_rsrc2_gs::SCRATCH_EN,
    user_sgprs: (spi_shader_pgm_rsrc2_gs::USER_SGPR, Some(spi_shader_pgm_rsrc2_gs::USER_SGPR_MSB)),
    shared_vgprs: spi_shader_pgm_rsrc2_gs::SHARED_VGPR_CNT,
    wgp: Some(spi_shader_pgm_rsrc1_gs::WGP_MODE),
    lds: Some(spi_shader_pgm_rsrc2_gs::LDS_SIZE),
    ..PIXEL
};
const MERGED_HULL: StageRegisters = StageRegisters {
    code: [SPI_SHADER_PGM_LO_LS, spi_shader_pgm_hi_ls::MEM_BASE],
    user_data: SPI_SHADER_USER_DATA_HS,
    wave32: vgt_shader_stages_en::HS_W32_EN,
    resources: resources!(spi_shader_pgm_rsrc1_hs),
    scratch_enable: spi_shader_pgm_rsrc2_hs::SCRATCH_EN,
    user_sgprs: (spi_shader_pgm_rsrc2_hs::USER_SGPR, Some(spi_shader_pgm_rsrc2_hs::USER_SGPR_MSB)),
    shared_vgprs: spi_shader_pgm_rsrc2_hs::SHARED_VGPR_CNT,
    wgp: Some(spi_shader_pgm_rsrc1_hs::WGP_MODE),
    lds: Some(spi_shader_pgm_rsrc2_hs::LDS_SIZE),
    ..PIXEL
};
// The stages that are not merged. What they take over from a merged one is absent on their generation.
const LOCAL: StageRegisters = StageRegisters {
    user_data: SPI_SHADER_USER_DATA_LS,
    resources: resources!(spi_shader_pgm_rsrc1_ls, spi_shader_pgm_rsrc1_hs::FP16_OVFL),
    scratch_enable: spi_shader_pgm_rsrc2_ls::SCRATCH_EN,
    user_sgprs: (spi_shader_pgm_rsrc2_ls::USER_SGPR, None),
    lds: Some(spi_shader_pgm_rsrc2_ls::LDS_SIZE),
    ..MERGED_HULL
};
const HULL: StageRegisters =
    StageRegisters { code: [SPI_SHADER_PGM_LO_HS, spi_shader_pgm_hi_hs::MEM_BASE], ..MERGED_HULL };
const EXPORT: StageRegisters = StageRegisters {
    user_data: SPI_SHADER_USER_DATA_ES,
    resources: resources!(spi_shader_pgm_rsrc1_es, spi_shader_pgm_rsrc1_gs::FP16_OVFL),
    scratch_enable: spi_shader_pgm_rsrc2_es::SCRATCH_EN,
    user_sgprs: (spi_shader_pgm_rsrc2_es::USER_SGPR, None),
    lds: Some(spi_shader_pgm_rsrc2_es::LDS_SIZE),
    ..MERGED_GEOMETRY
};
const GEOMETRY: StageRegisters =
    StageRegisters { code: [SPI_SHADER_PGM_LO_GS, spi_shader_pgm_hi_gs::MEM_BASE], ..MERGED_GEOMETRY };

impl StageRegisters {
    pub fn of(stage: Stage, target: Target) -> Result<&'static StageRegisters, Error> {
        let is_merged = target.has_feature(Feature::MergedStages);
        match stage {
            Stage::Cs => Ok(&COMPUTE),
            Stage::Ps => Ok(&PIXEL),
            Stage::Vs => Ok(&VERTEX),
            Stage::Hs => Ok(if is_merged { &MERGED_HULL } else { &HULL }),
            Stage::Gs => Ok(if is_merged { &MERGED_GEOMETRY } else { &GEOMETRY }),
            Stage::Ls | Stage::Es if is_merged => {
                Err(Error::Launch(format!("{target} has no stage {stage:?} of its own")))
            }
            Stage::Ls => Ok(&LOCAL),
            Stage::Es => Ok(&EXPORT),
        }
    }
}

/// Where the code is that the registers point to.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    /// In a PAL object, whose waves get scratch memory from the emulator.
    Object(&'a Program),
    /// In a driver's memory, as is the scratch ring.
    Driver(Target),
}

impl Source<'_> {
    pub fn target(self) -> Target {
        match self {
            Source::Object(program) => program.target(),
            Source::Driver(target) => target,
        }
    }
}

enum Code<'a> {
    Loaded(&'a Program),
    Found(Box<Program>),
}

/// One stage, ready to start.
pub(crate) struct Shader<'a> {
    code: Code<'a>,
    pub setup: Setup,
    /// A register that nothing has written gives an undefined value.
    pub user_sgprs: Vec<Word>,
    pub has_scratch: bool,
}

impl<'a> Shader<'a> {
    pub fn read(
        memory: &Memory,
        source: Source<'a>,
        registers: &RegisterFile,
        stage: Stage,
    ) -> Result<Self, Error> {
        let (fields, target) = (StageRegisters::of(stage, source.target())?, source.target());
        if registers.written(fields.code[0]).is_none() {
            return Err(Error::Launch(format!("the pipeline has no shader for {}", fields.code[0])));
        }
        let [vgprs, sgprs, float_mode, clamp, ieee, overflow] =
            fields.resources.map(|field| registers.get(field));
        if overflow != 0 {
            return Err(Error::Launch(format!("{} is not modelled", fields.resources[5])));
        }
        let optional = |field: Option<Field>| field.map_or(0, |field| registers.get(field));
        let wave_size = if registers.is_set(fields.wave32) { WaveSize::Wave32 } else { WaveSize::Wave64 };
        let (properties, has_scratch) = (target.properties(), registers.is_set(fields.scratch_enable));
        let lds_granule =
            if stage == Stage::Ps { properties.pixel_lds_granule } else { properties.lds_encoding_granule };
        let [ring_waves, wave_blocks] =
            fields.scratch_ring.map(|field| u32::from(has_scratch) * registers.get(field));
        let (address, scratch_base) =
            (registers.address(fields.code), registers.address(fields.scratch_base));
        let shared_vgprs = SHARED_VGPR_GRANULE * registers.get(fields.shared_vgprs);
        let mut setup = Setup {
            entry: 0,
            epilog: None,
            wave_size,
            mode: Mode::new(float_mode as u8, clamp != 0, ieee != 0),
            wgp: optional(fields.wgp) != 0,
            sgprs: target.counts_sgprs().then_some((sgprs + 1) * SGPR_GRANULE),
            vgprs: (vgprs + 1) * super::target_in(target, wave_size)?.vgpr_encoding_granule() + shared_vgprs,
            shared_vgprs,
            lds_bytes: optional(fields.lds) * lds_granule,
            agprs: 0,
            scratch_bytes: wave_blocks * properties.scratch_granule / wave_size.lanes(),
            scratch: ScratchPlace::Ring { base: scratch_base, waves: ring_waves },
            queue: None,
            has_dynamic_stack: false,
            follows_parameters: false,
            follows_vertices: false,
            unformatted_targets: [None; 2],
        };
        let code = match source {
            Source::Driver(_) => Code::Found(Box::new(Program::at(memory, target, address)?)),
            Source::Object(program) => {
                setup.entry = address.wrapping_sub(program.base);
                setup.scratch = ScratchPlace::After(PAL_SCRATCH_BASE);
                // The registers round sizes up, which would hide an access just past the end.
                if let Some(exact) = program.pipeline().and_then(|pipeline| pipeline.stage(stage)) {
                    // LS allocates the LDS that HS goes on with.
                    let hull = program.pipeline().and_then(|pipeline| pipeline.stage(Stage::Hs));
                    let inherited = hull.filter(|_| stage == Stage::Ls).map_or(0, |hull| hull.lds_size);
                    setup.lds_bytes = setup.lds_bytes.min(exact.lds_size.max(inherited));
                    setup.scratch_bytes = setup.scratch_bytes.min(exact.scratch_memory_size);
                }
                Code::Loaded(program)
            }
        };
        let count = registers.get(fields.user_sgprs.0) | optional(fields.user_sgprs.1) << 5;
        Ok(Shader {
            code,
            setup,
            user_sgprs: words(registers, fields.user_data, count as usize),
            has_scratch,
        })
    }

    pub fn program(&self) -> &Program {
        match &self.code {
            Code::Loaded(program) => program,
            Code::Found(program) => program,
        }
    }
}

/// The first registers of an array, as SGPRs get them.
pub(crate) fn words(registers: &RegisterFile, array: Field, count: usize) -> Vec<Word> {
    (0..count).map(|index| registers.written(array.at(index)).map_or(Word::UNDEFINED, Word::new)).collect()
}
