//! The rules of tessellation, geometry and NGG groups, with shaders that do the least that they must.

use wavesmith_emulator::draw::{Draw, Topology};
use wavesmith_emulator::resource::Buffer;
use wavesmith_emulator::{Device, Error};
use wavesmith_isa::parse::{Cursor, instruction};
use wavesmith_isa::registers::vgt_shader_stages_en::*;
use wavesmith_isa::registers::*;
use wavesmith_isa::{Feature, Target};

const POSITION: &str = "v_mov_b32 v1, 1.0; exp pos0 v1, v1, v1, v1 done";
const PRIMITIVE_SHADER: [Field; 3] =
    [SPI_SHADER_PGM_LO_ES, spi_shader_pgm_hi_es::MEM_BASE, SPI_SHADER_PGM_RSRC1_GS];
const VERTEX_SHADER: [Field; 3] =
    [SPI_SHADER_PGM_LO_VS, spi_shader_pgm_hi_vs::MEM_BASE, SPI_SHADER_PGM_RSRC1_VS];

/// What a driver has set up, in wave64 and with no pixel shader.
struct Driver {
    target: Target,
    device: Device,
    registers: RegisterFile,
}

impl Driver {
    fn new(name: &str, values: &[(Field, u32)]) -> Driver {
        let target = name.parse::<Target>().unwrap().with_wave_size(wavesmith_isa::WaveSize::Wave64).unwrap();
        let registers = RegisterFile::new(target.generation());
        Driver { target, device: Device::default(), registers }.set(&[(SPI_SHADER_POS_FORMAT, 4)]).set(values)
    }

    fn set(mut self, values: &[(Field, u32)]) -> Driver {
        values.iter().for_each(|&(field, value)| self.registers.set(field, value));
        self
    }

    /// Semicolons part the instructions.
    fn shader(mut self, [low, high, resources]: [Field; 3], code: &str) -> Driver {
        let mut words = Vec::new();
        for line in code.split(';').map(str::trim).chain(["s_endpgm"]).filter(|line| !line.is_empty()) {
            let parsed = instruction(self.target, Cursor::new(line), &|_| None);
            parsed.unwrap_or_else(|error| panic!("{line}: {error}")).encode(self.target, &mut words).unwrap();
        }
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        self.registers.set_address([low, high], self.device.memory.allocate_table(&bytes));
        // 16 VGPRs and 32 SGPRs.
        self.set(&[(resources, 3 | 3 << 6)])
    }

    /// Gives a stage the descriptor of a new buffer as its user data.
    fn buffer(&mut self, user_data: Field, count: Field) -> u64 {
        // GFX8 has only 40 bits for the ring of factors.
        let address = 1 << 36;
        self.device.memory.map(address, vec![0; 1024].leak(), true);
        for (index, word) in
            Buffer::raw(address, 1024).encode(self.target.generation()).into_iter().enumerate()
        {
            self.registers.set(user_data.at(index), word);
        }
        self.registers.set(count, 4);
        address
    }

    /// The number of waves.
    fn draw(&mut self, topology: Topology, vertices: u32) -> Result<u64, Error> {
        let draw = Draw::new(topology, vertices, [1; 2]);
        Ok(self.device.draw_registers(self.target, &self.registers, &draw)?.waves)
    }
}

#[track_caller]
fn assert_breaks(result: Result<u64, Error>, words: &str) {
    assert!(result.as_ref().is_err_and(|error| error.to_string().contains(words)), "{result:?}");
}

const EMIT: &str = "s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 0);";
const CUT: &str = "s_sendmsg sendmsg(MSG_GS, GS_OP_CUT, 0);";
const DONE: &str = "s_sendmsg sendmsg(MSG_GS_DONE, GS_OP_NOP);";

const LEGACY_GEOMETRY: [(Field, u32); 9] = [
    (ES_EN, 2),
    (GS_EN, 1),
    (VS_EN, 2),
    (vgt_gs_mode::MODE, 3),
    (vgt_gs_mode::ONCHIP, 1),
    (vgt_gs_onchip_cntl::ES_VERTS_PER_SUBGRP, 64),
    (vgt_gs_onchip_cntl::GS_PRIMS_PER_SUBGRP, 64),
    (VGT_GS_MAX_VERT_OUT, 4),
    (VGT_GS_OUT_PRIM_TYPE, 2),
];

/// A merged legacy geometry shader that makes strips of up to four vertices, for one primitive.
fn geometry(body: &[&str]) -> Driver {
    let code = format!("s_bfe_u32 m0, s3, 0x80010; s_mov_b64 exec, 1; s_nop 4; {}", body.concat());
    Driver::new("gfx900", &LEGACY_GEOMETRY).shader(PRIMITIVE_SHADER, &code).shader(VERTEX_SHADER, POSITION)
}

#[test]
fn the_copy_shader_runs_only_for_whole_primitives() {
    let waves = |body| geometry(body).draw(Topology::Points, 1);
    assert_eq!(waves(&[EMIT, EMIT, EMIT, DONE]), Ok(2));
    assert_eq!(waves(&[EMIT, EMIT, CUT, EMIT, EMIT, DONE]), Ok(1));
}

#[test]
fn the_messages_of_a_geometry_shader_are_checked() {
    let run = |body: &[&str]| geometry(body).draw(Topology::Points, 1);
    assert_breaks(run(&[]), "must send GS_DONE");
    assert_breaks(run(&[DONE, EMIT]), "must be GS_DONE");
    assert_breaks(run(&[DONE, DONE]), "may only emit and cut");
    assert_breaks(run(&[&EMIT.repeat(5), DONE]), "more vertices than VGT_GS_MAX_VERT_OUT");
    assert_breaks(run(&["s_mov_b32 m0, 0; s_nop 4;", DONE]), "the wave's id");
    assert_breaks(run(&["s_mov_b64 exec, 0;", EMIT, DONE]), "no lane active");
    assert_breaks(run(&["s_mov_b64 exec, 3;", EMIT, DONE]), "has no primitive");
}

#[test]
fn stores_must_be_complete_at_gs_done() {
    let run = |wait| {
        let mut driver = geometry(&["buffer_store_dword v5, off, s[8:11], 0;", wait, DONE]);
        driver.buffer(SPI_SHADER_USER_DATA_GS, spi_shader_pgm_rsrc2_gs::USER_SGPR);
        driver.draw(Topology::Points, 1)
    };
    assert_eq!(run("s_waitcnt vmcnt(0);"), Ok(1));
    assert_breaks(run(""), "in flight at GS_DONE");
}

#[test]
fn the_registers_of_a_geometry_shader_must_agree() {
    let run = |values: &[(Field, u32)]| geometry(&[DONE]).set(values).draw(Topology::Points, 1);
    assert_breaks(run(&[(VS_EN, 0)]), "VS_EN");
    assert_breaks(run(&[(VGT_GS_MAX_VERT_OUT, 129), (vgt_gs_mode::CUT_MODE, 3)]), "CUT_MODE");
    assert_breaks(run(&[(VGT_GS_VERT_ITEMSIZE, 1)]), "must follow one another");
    assert_breaks(run(&[(VGT_GSVS_RING_ITEMSIZE, 1)]), "too small");
    assert_breaks(run(&[(vgt_gs_instance_cnt::ENABLE, 1), (vgt_gs_instance_cnt::CNT, 2)]), "GS_INST_PRIMS");
}

/// A primitive shader that allocates `[vertices, primitives]`, and exports them from the lanes of two masks.
fn primitive_shader(name: &str, [vertices, primitives]: [u32; 2], masks: [u32; 2], primitive: u32) -> Driver {
    let values = [
        (ES_EN, 2),
        (PRIMGEN_EN, 1),
        (vgt_gs_onchip_cntl::ES_VERTS_PER_SUBGRP, 32),
        (vgt_gs_onchip_cntl::GS_PRIMS_PER_SUBGRP, 32),
        (GE_MAX_OUTPUT_PER_SUBGROUP, 32),
    ];
    let code = format!(
        "s_barrier; s_mov_b32 m0, {}; s_sendmsg sendmsg(MSG_GS_ALLOC_REQ); s_mov_b64 exec, {}; v_mov_b32 v0, {primitive};
         exp prim v0, off, off, off done; s_waitcnt expcnt(0); s_mov_b64 exec, {}; {POSITION}",
        vertices | primitives << 12,
        masks[1],
        masks[0],
    );
    Driver::new(name, &values).shader(PRIMITIVE_SHADER, &code)
}

#[test]
fn a_group_exports_exactly_what_it_allocates() {
    let run = |counts, masks, primitive| {
        primitive_shader("gfx1030", counts, masks, primitive).draw(Topology::Points, 1)
    };
    assert_eq!(run([2, 1], [3, 1], 1), Ok(1));
    assert_eq!(run([1, 1], [1, 1], 1 << 31 | 5), Ok(1));
    assert_breaks(run([2, 1], [1, 1], 0), "lacks a position");
    assert_breaks(run([1, 1], [1, 0], 0), "each allocated primitive");
    assert_breaks(run([1, 1], [3, 1], 0), "exports a vertex or a primitive that was not allocated");
    assert_breaks(run([1, 1], [1, 1], 1), "names a vertex");
    assert_breaks(run([1, 2], [1, 3], 0), "PRIM_AMP_FACTOR");
    assert_breaks(run([33, 1], [1, 1], 0), "GE_MAX_OUTPUT_PER_SUBGROUP");
}

#[test]
fn a_geometry_shader_may_leave_the_vertices_undefined_that_no_primitive_names() {
    let run = |vertex: u32| {
        let code = format!(
            "s_mov_b32 m0, 0x1002; s_sendmsg sendmsg(MSG_GS_ALLOC_REQ); v_mov_b32 v0, {vertex}; v_mov_b32 v9, 1.0;
             exp prim v0, off, off, off done; s_waitcnt expcnt(0); s_mov_b64 exec, 3; exp pos0 v9, v9, v9, v9 done"
        );
        let values = [(GS_EN, 1), (VGT_GS_MAX_VERT_OUT, 2), (VGT_GS_OUT_PRIM_TYPE, 0)];
        let driver = primitive_shader("gfx1030", [0, 0], [0, 0], 0).set(&values);
        driver.shader(PRIMITIVE_SHADER, &code).draw(Topology::Points, 1)
    };
    assert_eq!(run(0), Ok(1));
    assert_breaks(run(1), "vertex has an undefined value");
}

#[test]
fn an_empty_group_hangs_rdna1() {
    let run = |name| primitive_shader(name, [0, 0], [0, 0], 0).draw(Topology::Points, 1);
    assert_eq!(run("gfx1030"), Ok(1));
    assert_breaks(run("gfx1010"), Feature::NggEmptyGroupBug.name());
}

#[test]
fn a_group_shares_vertices_as_the_registers_allow() {
    let groups = |values: &[(Field, u32)]| {
        primitive_shader("gfx1030", [0, 0], [0, 0], 0).set(values).draw(Topology::TriangleStrip, 32)
    };
    assert_eq!(groups(&[]), Ok(1));
    assert_eq!(groups(&[(vgt_primitiveid_en::NGG_DISABLE_PROVOK_REUSE, 1)]), Ok(2));
    assert_eq!(groups(&[(VGT_REUSE_OFF, 1)]), Ok(3));
    assert_breaks(groups(&[(vgt_gs_onchip_cntl::ES_VERTS_PER_SUBGRP, 28)]), "too few vertices");
    assert_breaks(groups(&[(vgt_gs_onchip_cntl::ES_VERTS_PER_SUBGRP, 257)]), "256 lanes");
}

/// Isolines as points, from patches of 32 control points that HS makes one of. Its user data is the ring of factors.
fn tessellation(name: &str, patches: u32, hull: &str) -> (Driver, u64) {
    let values = [
        (LS_EN, 1),
        (HS_EN, 1),
        (VS_EN, 1),
        (spi_shader_pgm_rsrc2_hs::OC_LDS_EN, 1),
        (spi_shader_pgm_rsrc2_vs::OC_LDS_EN, 1),
        (vgt_ls_hs_config::NUM_PATCHES, patches),
        (vgt_ls_hs_config::HS_NUM_INPUT_CP, 32),
        (vgt_primitive_type::NUM_INPUT_CP, 32),
        (vgt_ls_hs_config::HS_NUM_OUTPUT_CP, 1),
        (vgt_tf_ring_size::SIZE, 64),
    ];
    let driver = Driver::new(name, &values);
    let is_merged = driver.target.has_feature(Feature::MergedStages);
    let first = [SPI_SHADER_PGM_LO_LS, spi_shader_pgm_hi_ls::MEM_BASE];
    let [low, high] = if is_merged { first } else { [SPI_SHADER_PGM_LO_HS, spi_shader_pgm_hi_hs::MEM_BASE] };
    let mut driver = driver
        .shader([first[0], first[1], SPI_SHADER_PGM_RSRC1_LS], "")
        .shader([low, high, SPI_SHADER_PGM_RSRC1_HS], hull);
    if driver.target.has_feature(Feature::LegacyVertexStage) {
        driver = driver.shader(VERTEX_SHADER, POSITION);
    } else {
        let group = [(ge_cntl::VERTS_PER_SUBGRP, 64), (ge_cntl::PRIMS_PER_SUBGRP, 64)];
        let stage = [(ES_EN, 1), (PRIMGEN_EN, 1), (spi_shader_pgm_rsrc2_gs::OC_LDS_EN, 1)];
        let nothing = "s_mov_b32 m0, 0; s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)";
        driver = driver.set(&group).set(&stage).shader(PRIMITIVE_SHADER, nothing);
    }
    let ring = driver.buffer(SPI_SHADER_USER_DATA_HS, spi_shader_pgm_rsrc2_hs::USER_SGPR);
    driver.registers.set_address([VGT_TF_MEMORY_BASE, vgt_tf_memory_base_hi::BASE_HI], ring);
    (driver, ring)
}

fn one_patch(name: &str, hull: &str) -> Result<u64, Error> {
    tessellation(name, 1, hull).0.draw(Topology::Patches(32), 32)
}

#[test]
fn the_factors_of_gfx8_follow_a_control_word() {
    let hull = |word: u32| {
        format!(
            "v_mov_b32 v2, {word}; v_mov_b32 v3, 0x42800000; v_mov_b32 v4, 2.0;
             buffer_store_dwordx3 v[2:4], off, s[0:3], s5"
        )
    };
    // LS, HS, and two lines of 65 points.
    assert_eq!(one_patch("gfx803", &hull(1 << 31)), Ok(2 + 3));
    assert_breaks(one_patch("gfx803", &hull(0)), "control word");
}

#[test]
fn a_message_stands_for_the_factors_from_gfx11() {
    let hull = |factor| format!("s_mov_b32 m0, {factor}; s_nop 0; s_sendmsg 2;");
    assert_eq!([0, 1].map(|factor| one_patch("gfx1100", &hull(factor))), [Ok(1), Ok(2)]);
    assert_breaks(one_patch("gfx1100", &hull(1).repeat(2)), "at most once");
    assert_breaks(one_patch("gfx1100", "s_sendmsg 2"), "lacks a tessellation factor");
    assert_breaks(one_patch("gfx1030", &hull(1)), "only from GFX11");
}

#[test]
fn the_factors_of_gfx12_are_stored_at_system_scope() {
    let hull = |scope| {
        format!(
            "v_mov_b32 v2, 1.0; v_mov_b32 v3, 1.0; buffer_store_b64 v[2:3], off, s[8:11], s4 scope:{scope}"
        )
    };
    assert_eq!(one_patch("gfx1201", &hull("SCOPE_SYS")), Ok(2));
    assert_breaks(one_patch("gfx1201", &hull("SCOPE_DEV")), "system scope");
    assert_breaks(one_patch("gfx1201", &hull("SCOPE_SE")), "past the near caches");
}

#[test]
fn a_group_of_patches_has_limits() {
    assert_breaks(tessellation("gfx900", 9, "").0.draw(Topology::Patches(32), 32), "256 lanes");
    assert_breaks(tessellation("gfx900", 1, "").0.draw(Topology::Patches(3), 3), "control points");
    assert_breaks(tessellation("gfx900", 1, "").0.draw(Topology::Points, 3), "has patches exactly if");
}

/// Groups of patches that are all discarded, where LS and HS are apart.
fn discarded_patches(name: &str, patches: u32, values: &[(Field, u32)]) -> Result<u64, Error> {
    let hull = "v_mov_b32 v2, 0x80000000; v_mov_b32 v3, 0; buffer_store_dwordx2 v[2:3], off, s[0:3], s5";
    tessellation(name, patches, hull).0.set(values).draw(Topology::Patches(32), 32)
}

#[test]
fn a_group_of_patches_must_be_one_wave_on_gfx6() {
    assert_eq!((discarded_patches("gfx600", 2, &[]), discarded_patches("gfx700", 3, &[])), (Ok(2), Ok(2)));
    assert_breaks(discarded_patches("gfx600", 3, &[]), Feature::HullGroupBug.name());
}

#[test]
fn a_group_of_several_waves_needs_lds_on_bonaire() {
    let run = |name, patches, blocks| {
        let values = [(vgt_ls_hs_config::HS_NUM_OUTPUT_CP, 32), (spi_shader_pgm_rsrc2_ls::LDS_SIZE, blocks)];
        discarded_patches(name, patches, &values)
    };
    assert_eq!([run("gfx700", 3, 0), run("gfx704", 2, 0), run("gfx704", 3, 8)], [Ok(2), Ok(2), Ok(2)]);
    assert_breaks(run("gfx704", 3, 7), Feature::BarrierCountBug.name());
}

#[test]
fn a_wave_without_hull_lanes_gets_its_vertex_ids_early_on_gfx900() {
    // The second wave has only the control points of the third patch. It runs last, and stores its first id.
    let run = |name, register| {
        let hull = format!("buffer_store_dword {register}, off, s[8:11], 0");
        let (mut driver, ring) = tessellation(name, 3, &hull);
        driver.draw(Topology::Patches(32), 96).map(|_| driver.device.memory.read(ring, 1).unwrap()[0].into())
    };
    assert_eq!((run("gfx1030", "v2"), run("gfx900", "v0")), (Ok(64), Ok(64)));
    assert_breaks(run("gfx900", "v2"), "undefined");
}

#[test]
fn instances_cannot_take_turns_after_tessellation_on_gfx10() {
    let run = |name| {
        let values = [
            (ES_EN, 1),
            (GS_EN, 1),
            (PRIMGEN_EN, 1),
            (spi_shader_pgm_rsrc2_gs::OC_LDS_EN, 1),
            (vgt_gs_onchip_cntl::ES_VERTS_PER_SUBGRP, 32),
            (vgt_gs_onchip_cntl::GS_PRIMS_PER_SUBGRP, 1),
            (vgt_gs_onchip_cntl::GS_INST_PRIMS_IN_SUBGRP, 3),
            (ge_cntl::PRIMS_PER_SUBGRP, 1),
            (vgt_gs_instance_cnt::ENABLE, 1),
            (vgt_gs_instance_cnt::CNT, 3),
            (vgt_gs_instance_cnt::EN_MAX_VERT_OUT_PER_GS_INSTANCE, 1),
            (VGT_GS_OUT_PRIM_TYPE, 0),
        ];
        let hull = "v_mov_b32 v2, 1.0; v_mov_b32 v3, 1.0; buffer_store_dwordx2 v[2:3], off, s[8:11], s4";
        let nothing = "s_mov_b32 m0, 0; s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)";
        let mut driver = tessellation(name, 1, hull).0.set(&values).shader(PRIMITIVE_SHADER, nothing);
        driver.draw(Topology::Patches(32), 32)
    };
    // HS, and three instances for each of two points.
    assert_eq!(run("gfx1100"), Ok(1 + 6));
    assert_breaks(run("gfx1030"), Feature::TessellatedInstancesBug.name());
}

#[test]
fn a_legacy_geometry_shader_after_tessellation_needs_reuse_off_on_gfx10_3() {
    let run = |name, is_reuse_off| {
        let hull = "v_mov_b32 v2, 1.0; v_mov_b32 v3, 1.0; buffer_store_dwordx2 v[2:3], off, s[8:11], s4";
        let after_tessellation = [
            (ES_EN, 1),
            (spi_shader_pgm_rsrc2_gs::OC_LDS_EN, 1),
            (spi_shader_pgm_rsrc2_vs::OC_LDS_EN, 0),
            (VGT_REUSE_OFF, is_reuse_off),
        ];
        let code = format!("s_bfe_u32 m0, s3, 0x80010; s_nop 4; {DONE}");
        let driver = tessellation(name, 1, hull).0.set(&LEGACY_GEOMETRY).set(&after_tessellation);
        driver.shader(PRIMITIVE_SHADER, &code).draw(Topology::Patches(32), 32)
    };
    assert_eq!((run("gfx1010", 0), run("gfx1030", 1)), (Ok(2), Ok(2)));
    assert_breaks(run("gfx1030", 0), Feature::TessellatedReuseBug.name());
}
