//! Meshes as acceleration structures, for `run` and `draw`.

use crate::{Folder, copy, pixels};

const TARGETS: [&str; 3] = ["gfx1030", "gfx1100", "gfx1201"];
/// Two triangles over the left half, at z = 0.
const HALF: &str = "f32:-1,-1,0,0,-1,0,0,1,0,-1,-1,0,0,1,0,-1,1,0";
const HALF_OBJ: &str =
    "v -1 -1 0\nv 0 -1 0\nv 0 1 0\nv -1 1 0\nvn 0 0 1\nmtllib none.mtl\nf 1//1 2//1 3//1 -1//1\n";

fn room() -> Folder {
    let folder = Folder::with(&[]);
    copy(&folder, "examples/room", "");
    folder
}

#[test]
fn queries_and_the_pipeline_paint_the_same_room() {
    let folder = room();
    let paint = |words: &str| {
        let common = "--spec 0=2 --spec 1=2 --bind 0=room.obj --bind 1=out:16x16:room.png";
        folder.expect(0, &format!("run {words} {common}"));
        pixels(&folder.read("room.png"))
    };
    let first = paint("room.comp.spirv --groups 2,2");
    let ([red, not_green, ..], [not_red, green, ..]) = (first[8 * 16 + 1], first[8 * 16 + 14]);
    assert!(red > not_green && green > not_red, "the walls have other colours");
    let inputs = ["room.json", "room.rgen.spirv room.rmiss.spirv room.rchit.spirv", "room.json"];
    for (target, input) in TARGETS.into_iter().zip(inputs) {
        let other = paint(&format!("{input} --launch 16,16 --target {target}"));
        let is_off = |(a, b): &(&[u8; 4], &[u8; 4])| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > 2);
        assert_eq!(first.iter().zip(&other).filter(is_off).count(), 0, "{target}");
    }
}

#[test]
fn a_mesh_is_numbers_or_an_obj_file() {
    let folder = room();
    folder.write("half.obj", HALF_OBJ.as_bytes());
    folder.write("HALF.OBJ", format!("\u{feff}{}", HALF_OBJ.replace('\n', "\r\n")).as_bytes());
    for (target, mesh) in TARGETS.into_iter().zip([HALF, "half.obj", "HALF.OBJ"]) {
        let drawn =
            folder.expect(0, &format!("draw depth.frag.spirv -t {target} --size 4x2 --bind 0={mesh} -o -"));
        let reds = Vec::from_iter(pixels(&drawn.stdout).iter().map(|pixel| pixel[0]));
        assert_eq!(reds, [191, 191, 0, 0, 191, 191, 0, 0], "{mesh}");
    }
}

#[test]
fn what_cannot_be_traced_is_refused() {
    let folder = room();
    folder.write("points.obj", b"v 0 0 0\n");
    folder.write("wild.obj", b"v 0 0 0\nf 1 2 3\n");
    folder.write("far.obj", b"v 0 0 0\nv 1 0 0\nv 0 inf 0\nf 1 2 3\n");
    for (words, message) in [
        ("", "give a mesh with --bind 0.0="),
        ("--bind 0=f32:1,2,3", "nine numbers"),
        ("--bind 0=print:f32:9", "only read"),
        ("--bind 0=points.obj", "it has no faces"),
        ("--bind 0=wild.obj", "cannot read wild.obj"),
        ("--bind 0=far.obj", "not finite"),
        ("--bind 0=room.obj --target gfx1010", "gfx1010"),
    ] {
        folder.expect(1, &format!("draw depth.frag.spirv -o a.png {words}")).says(&[message]);
    }
    let resources = "--bind 0=room.obj --bind 1=out:8x8:a.png";
    folder.expect(2, &format!("run room.comp.spirv --launch 8,8 {resources}")).says(&["give --groups"]);
    folder.expect(2, &format!("run room.json --groups 8,8 {resources}")).says(&["takes --launch"]);
}
