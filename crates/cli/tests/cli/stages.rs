//! Pipelines with tessellation, geometry and mesh shaders, through every command.

use serde_json::{Value, json};

use crate::{Folder, copy, json_lines, pixels};

const SIZE: usize = 48;
const BLACK: [u8; 4] = [0, 0, 0, 255];

fn draw(folder: &Folder, words: &str) -> Vec<[u8; 4]> {
    let ended = folder.expect(0, &format!("draw {words} --size {SIZE} -o -"));
    assert_eq!(ended.stderr, "");
    pixels(&ended.stdout)
}

#[track_caller]
fn assert_alike(first: &[[u8; 4]], other: &[[u8; 4]], target: &str) {
    let is_off = |(a, b): &(&[u8; 4], &[u8; 4])| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > 2);
    assert_eq!(first.iter().zip(other).filter(is_off).count(), 0, "{target}");
}

/// How far a pixel's centre is from the picture's, where the edges are at 1.
fn radius(pixel: usize) -> f32 {
    let [x, y] = [pixel % SIZE, pixel / SIZE].map(|at| (2 * at + 1) as f32 / SIZE as f32 - 1.0);
    x.hypot(y)
}

#[test]
fn the_planet_is_round_on_every_generation() {
    let folder = Folder::with(&[]);
    copy(&folder, "examples/planet", "");
    let planet = "planet.pipeline.json --vertices 24 --spec 0=8";
    let first = draw(&folder, planet);
    for (at, &pixel) in first.iter().enumerate() {
        assert!(if pixel == BLACK { radius(at) > 0.74 } else { radius(at) < 0.98 }, "pixel {at}");
    }
    assert!(
        first.iter().any(|pixel| pixel[2] > 2 * pixel[0].min(99)) && first.iter().any(|it| it[1] > it[2])
    );
    for target in ["gfx803", "gfx900", "gfx1010", "gfx1100:wave64", "gfx1201"] {
        assert_alike(&first, &draw(&folder, &format!("{planet} -t {target}")), target);
    }
    let covered = |picture: &[[u8; 4]]| picture.iter().filter(|&&pixel| pixel != BLACK).count();
    let edges = covered(&draw(&folder, "planet.pipeline.json --vertices 24 --spec 0=2 --wireframe"));
    assert!((100..covered(&first) / 2).contains(&edges), "{edges}");

    // With a dynamic patch size, from the shaders and from their object.
    let shaders =
        "planet.frag.spv planet.tese.spv planet.tesc.spv planet.vert.spv --spec tessellation_control:0=8";
    assert!(draw(&folder, &format!("{shaders} --patch-points 4 --vertices 24")) == first);
    folder.write("state.json", br#"{ "color_targets": [{ "location": 0, "format": "R8G8B8A8_UNORM" }] }"#);
    folder.expect(
        0,
        &format!("compile --link {shaders} -t gfx1030 --pipeline state.json --pipeline-out p.json -o p.co"),
    );
    assert!(draw(&folder, "p.co --pipeline p.json --patch-points 4 --vertices 24") == first);

    folder.expect(0, "compile planet.pipeline.json -t gfx1030 --spec 0=8 -o fixed.co");
    assert!(draw(&folder, "fixed.co --vertices 24") == first);
    folder.expect(2, "draw fixed.co --patch-points 3 -o -").says(&["patches of 4 control points"]);
    folder.expect(2, "draw fixed.co --topology points -o -").says(&["--patch-points"]);
    folder.expect(2, "draw fixed.co --groups 2 -o -").says(&["needs a mesh shader"]);
    folder
        .expect(1, "draw planet.vert.spv planet.tese.spv planet.frag.spv -o -")
        .says(&["tessellation_control"]);
    folder.expect(1, "draw planet.tesc.spv planet.tese.spv planet.frag.spv -o -").says(&["vertex"]);
}

#[test]
fn a_gem_lies_in_each_cell_within_the_circle() {
    let folder = Folder::with(&[]);
    copy(&folder, "examples/gems", "");
    let first = draw(&folder, "gems.json --groups 8");
    for (row, column) in (0..8).flat_map(|row| (0..8).map(move |column| (row, column))) {
        let is_inside = (row as f32 - 3.5).hypot(column as f32 - 3.5) < 3.8;
        let corner = (row * SIZE + column) * SIZE / 8;
        assert_eq!(first[corner + 3 * SIZE + 3] != BLACK, is_inside, "row {row}, column {column}");
        assert_eq!(first[corner], BLACK);
    }
    let shaders = "gems.task.spirv gems.mesh.spirv gems.frag.spirv";
    folder.write("sizes.json", br#"{ "subgroup_sizes": { "task": 32, "mesh": 64, "fragment": 32 } }"#);
    for target in ["gfx1030:wave64", "gfx1100", "gfx1201"] {
        for state in ["", "--pipeline sizes.json"] {
            assert_alike(
                &first,
                &draw(&folder, &format!("{shaders} --groups 8 -t {target} {state}")),
                target,
            );
        }
    }
    let ended =
        folder.expect(0, &format!("compile --link {shaders} --pipeline sizes.json -t gfx1100 --stats -"));
    let stages =
        json_lines(ended.text()).into_iter().map(|it| json!([it["hardware_stage"], it["wave_size"]]));
    assert_eq!(Value::from_iter(stages), json!([["cs", 32], ["gs", 64], ["ps", 32]]));
    folder.expect(0, "compile gems.json -t gfx1030 -o gems.co");
    assert!(draw(&folder, "gems.co --groups 8") == first);
    folder.expect(2, "draw gems.co --vertices 3 -o -").says(&["takes --groups"]);
    folder.expect(1, "run gems.json").says(&["`wavesmith draw` runs"]);
    folder.expect(1, "draw gems.json -t gfx900 -o -").says(&["gfx900"]);
}

#[test]
fn every_hardware_stage_is_listed() {
    let folder = Folder::with(&[]);
    copy(&folder, "tests/vulkan/shaders", "lanes");
    let link = "compile --link lanes.vert.spv lanes.tesc.spv lanes.tese.spv lanes.geom.spv lanes.frag.spv";
    for (target, expected) in [
        ("gfx803", &["ls", "hs", "es", "gs", "vs", "ps"][..]),
        ("gfx900", &["hs", "gs", "vs", "ps"]),
        ("gfx1201", &["hs", "gs", "ps"]),
    ] {
        folder.expect(0, &format!("{link} -t {target} --emit raw -o p --stats s --report r.html"));
        let description: Value = serde_json::from_str(&folder.text("p.json")).unwrap();
        let (entries, records) =
            (description["entry_points"].as_array().unwrap(), json_lines(&folder.text("s")));
        for list in [entries, &records] {
            assert_eq!(
                Vec::from_iter(list.iter().map(|entry| entry["hardware_stage"].as_str().unwrap())),
                expected
            );
        }
        for (entry, stage) in entries.iter().zip(expected) {
            let register = format!("SPI_SHADER_PGM_RSRC1_{}", stage.to_uppercase());
            assert!(entry["registers"][&register].is_u64(), "{target}: {register}");
        }
        folder.expect(0, "compare s s").prints(&[&format!("{} unchanged", expected.len())]);
    }
    let description: Value = serde_json::from_str(&folder.text("p.json")).unwrap();
    assert_eq!(description["entry_points"][1]["stages"], json!(["tessellation_evaluation", "geometry"]));
    assert_eq!(json_lines(&folder.text("s"))[1]["file"], "lanes.geom.spv");
    // The second shader of a merged stage has its own instructions beside its code.
    let report = folder.report("r.html");
    let merged =
        report.iter().find(|entry| entry.json["stage"] == "tessellation_evaluation + geometry on gs");
    assert!(merged.unwrap().has("input", "OpEmitVertex"));
}

#[test]
fn a_geometry_shader_draws() {
    let folder = Folder::with(&[]);
    copy(&folder, "tests/vulkan/shaders", "lanes");
    folder.write("white.spv", include_bytes!("shaders/white.frag.spv"));
    folder.write("adjacent.spv", include_bytes!("shaders/adjacent.geom.spv"));
    let words = "lanes.vert.spv adjacent.spv white.spv --bind 0=f32:0";
    folder.expect(2, &format!("draw {words} --topology lines -o -")).says(&["takes lines-with-adjacency"]);
    for target in ["gfx900", "gfx1100"] {
        assert_eq!(draw(&folder, &format!("{words} -t {target}")), [[255; 4]; SIZE * SIZE]);
    }
}
