//! Pipeline files, and linking on the command line. `pair.spv` is `red.vert` and `green.frag`, with the entry points
//! `vs` and `fs`, joined by spirv-link.

use crate::{Folder, json_lines, pixels};

pub const PLAIN: &str = r#"{ "stages": { "fragment": "../spv/f.spv", "vertex": "../spv/v.spv" } }"#;

pub fn shaders() -> Folder {
    let folder = Folder::with(&[("in/plain.pipeline.json", PLAIN)]);
    folder.write("spv/v.spv", include_bytes!("shaders/red.vert.spv"));
    folder.write("spv/f.spv", include_bytes!("shaders/green.frag.spv"));
    folder.write("pair.spv", include_bytes!("shaders/pair.spv"));
    folder
}

#[track_caller]
fn color(folder: &Folder, words: &str) -> [u8; 3] {
    let ended = folder.expect(0, &format!("draw {words} --size 1 -o -"));
    assert_eq!(ended.stderr, "");
    *pixels(&ended.stdout)[0].first_chunk().unwrap()
}

#[test]
fn each_stage_gets_its_own_constants() {
    let folder = shaders();
    for input in ["spv/v.spv spv/f.spv", "pair.spv", "pair.spv --entry vs,fs", "in/plain.pipeline.json"] {
        assert_eq!(color(&folder, &format!("{input} --spec 0=0.2")), [51, 51, 0]);
        assert_eq!(
            color(&folder, &format!("{input} --spec vertex:0=1,0=0.2,fragment:1=true")),
            [255, 51, 255]
        );
    }
    let [whole, linked] = ["", "--link"].map(|link| {
        folder.expect(0, &format!("compile {link} pair.spv --spec vertex:0=1 -t gfx900 -o -")).stdout
    });
    assert_eq!(whole, linked);
    assert_ne!(whole, folder.expect(0, "compile pair.spv -t gfx900 -o -").stdout);
    folder
        .expect(0, "compile spv -t gfx900 --spec vertex:1=true,mesh:0=1")
        .says(&["--spec vertex:1 has no effect", "no mesh shader has"]);
    folder.expect(2, "compile pair.spv -t gfx900 --spec pixel:0=1").says(&["`pixel` is no stage"]);
    folder
        .expect(2, "compile --link pair.spv spv/f.spv -t gfx900 --entry a,b,c")
        .says(&["3 names for 2 files"]);
    folder.expect(1, "compile --link pair.spv -t gfx900 --entry vs,ps").says(&["`ps`", "pair.spv"]);
}

#[test]
fn a_list_names_the_shaders_of_a_ray_tracing_pipeline() {
    let folder = Folder::with(&[]);
    folder.write("g.spv", include_bytes!("../../../../tests/vulkan/shaders/rows.rgen.spv"));
    folder.write("h.spv", include_bytes!("../../../../tests/vulkan/shaders/rows.rchit.spv"));
    let text = r#"{ "stages": ["g.spv", { "file": "h.spv", "stage": "closest_hit", "constants": { "0": RECURS } }, "h.spv"],
        "constants": { "0": false },
        "state": { "rays": { "groups": [{ "general": 0 }, { "triangles": { "closest_hit": 2 } }] } } }"#;
    let describe = |words: &str| -> serde_json::Value {
        serde_json::from_slice(
            &folder.expect(0, &format!("compile {words} -t gfx1030 --emit json -o -")).stdout,
        )
        .unwrap()
    };
    let [called, inlined] = ["true", "false"].map(|recurs| {
        folder.write("p.json", text.replace("RECURS", recurs).as_bytes());
        describe("p.json")
    });
    assert_eq!(called["rays"]["groups"], serde_json::json!([[0, null, null], [2, null, null]]));
    assert_eq!(called["rays"]["shaders"][2]["offset"], called["functions"][1]["offset"]);
    assert_eq!([1, 2].map(|index| called["rays"]["shaders"][index]["traces"] == true), [true, false]);
    let [stack, launch] =
        ["stack_bytes", "launch_scratch_bytes"].map(|key| called["rays"][key].as_u64().unwrap());
    assert_eq!(called["entry_points"][0]["scratch_bytes"], stack + launch);
    assert_eq!(
        (&inlined["rays"]["shaders"][2]["number"], &inlined["rays"]["stack_bytes"]),
        (&3.into(), &0.into())
    );
    assert_eq!(
        describe("--link h.spv g.spv")["rays"]["groups"],
        serde_json::json!([[0, null, null], [1, null, null]])
    );
    assert_eq!(describe("h.spv")["functions"][0]["name"], "main.closest_hit");

    folder.write("p.json", text.replace("\"0\": RECURS", "\"5\": 1").as_bytes());
    folder.expect(0, "compile p.json -t gfx1030 --report r.html").says(&["5 has no effect: shader 1"]);
    folder.expect(1, "compile h.spv -t gfx900").says(&["gfx900 has no ray-tracing pipelines"]);
}

#[test]
fn a_file_names_stages_constants_and_state() {
    let folder = shaders();
    let text = r#"{ "version": 1, "constants": { "0": 0.2, "1": true },
        "stages": { "vertex": { "file": "pair.spv", "entry": "vs", "constants": { "0": "0x3f800000" } },
                    "fragment": "spv\\f.spv" },
        "state": STATE }"#;
    let state = r#"{ "color_targets": [{ "location": 0, "format": "R8G8B8A8_UNORM", "write_mask": 3 }] }"#;
    folder.write("state.json", state.as_bytes());
    folder.write("other.json", b"{}");
    folder.write("inline.json", text.replace("STATE", state).as_bytes());
    let saved = format!("\u{feff}{}\r\n", text.replace("STATE", "\"state.json\"").replace('\n', "\r\n"));
    folder.write("saved", saved.as_bytes());
    for input in ["inline.json", "saved", "- <saved", "saved --pipeline other.json"] {
        assert_eq!(color(&folder, input), [255, 51, 0], "{input}");
    }
    assert_eq!(color(&folder, "saved --spec 0=0.4"), [102, 102, 0]);
    assert_eq!(
        color(&folder, "in/plain.pipeline.json --spec 0=1,1=true --pipeline state.json"),
        [255, 255, 0]
    );

    folder.write("k.spv", include_bytes!("../../../../examples/scale.comp.spv"));
    folder.write("k.json", br#"{ "stages": { "compute": "k.spv" }, "constants": { "7": 0.5, "8": 1 } }"#);
    let ended = folder.expect(0, "run k.json --bind 0=f32:1,2,3,4 --bind 3=print:f32:4 --push f32:2");
    ended.prints(&["2.5 4.5"]).says(&["the constant 8 has no effect", "k.json"]);
}

#[test]
fn a_folder_of_them_builds_past_a_bad_one() {
    let folder = shaders();
    folder.write("in/deep/own.pipeline.json", br#"{ "stages": { "vertex": "v.spv" } }"#);
    folder.write("in/deep/v.spv", &folder.read("spv/v.spv"));
    folder.write("in/lone.spv", &folder.read("spv/f.spv"));
    folder.write("in/bad.pipeline.json", b"{");
    folder.write("in/description.pipeline.json", br#"{ "multiview": true }"#);
    folder.write("in/notes.json", b"[]");
    let ended = folder.expect(1, "compile in -t gfx1100 --out-dir out --stats - -j 2");
    assert_eq!(ended.says(&["bad.pipeline.json:1"]).stderr.matches("error").count(), 1);
    assert_eq!(folder.list("out"), ["deep/own.pipeline.json.co", "lone.spv.co", "plain.pipeline.json.co"]);
    let records = json_lines(ended.text());
    let records = Vec::from_iter(records.iter().map(|it| [&it["file"], &it["stage"]]));
    assert_eq!(records[2..], [["in/plain.pipeline.json", "vertex"], ["in/plain.pipeline.json", "fragment"]]);
    let linked = folder.expect(0, "compile --link spv/v.spv spv/f.spv -t gfx1100 -o -");
    assert_eq!(folder.read("out/plain.pipeline.json.co"), linked.stdout);
}

#[test]
fn a_wrong_file_is_refused_with_its_place() {
    let folder = shaders();
    folder.write("v.glsl", include_bytes!("shaders/red.vert"));
    for (text, messages) in [
        ("", &["p.json:1:1"][..]),
        (r#"{ "stages": {} }"#, &["has no stage"]),
        (r#"{ "wings": 2, "version": 2 }"#, &["the version is 2"]),
        (r#"{ "multiview": true }"#, &["unknown field `multiview`", "the state is a pipeline description"]),
        ("{ \"stages\":\n { \"pixel\": \"f\" } }", &["`pixel` is no stage", "p.json:2:"]),
        (r#"{ "stages": { "vertex": "a", "vertex": "b" } }"#, &["this key twice"]),
        (r#"{ "stages": { "vertex": 5 } }"#, &["the path of a file, or an object"]),
        (r#"{ "stages": { "vertex": { "path": "a" } } }"#, &["unknown field `path`"]),
        (r#"{ "constants": { "red": 1 } }"#, &["`constant_id`"]),
        (r#"{ "constants": { "0": [1] } }"#, &["a number, true or false"]),
        ("{ \"state\": {\n\n\"ngg\": 5 } }", &["p.json:3:", "boolean"]),
        (
            r#"{ "stages": { "vertex": "absent.spv" } }"#,
            &["the vertex stage: cannot read absent.spv", "p.json"],
        ),
        (r#"{ "stages": { "vertex": "v.glsl" } }"#, &["v.glsl", "linking p.json"]),
        (r#"{ "stages": { "vertex": "spv/v.spv", "fragment": "spv/v.spv" } }"#, &["spv/v.spv", "fragment"]),
        (
            r#"{ "stages": { "vertex": "spv/v.spv" }, "state": "v.glsl" }"#,
            &["v.glsl is no pipeline description"],
        ),
    ] {
        folder.write("p.json", text.as_bytes());
        folder.expect(1, "compile p.json -t gfx900").says(messages);
    }
    folder
        .write("wide", &Vec::from_iter(format!("\u{feff}{PLAIN}").encode_utf16().flat_map(u16::to_le_bytes)));
    folder.expect(1, "compile wide -t gfx900").says(&["save it as UTF-8"]);
    folder.expect(2, "compile --link in/plain.pipeline.json pair.spv -t gfx900").says(&["nothing else"]);
    for command in ["compile", "draw"] {
        folder
            .expect(2, &format!("{command} in/plain.pipeline.json -t gfx900 -o spv/f.spv"))
            .says(&["overwrite"]);
    }
}
