//! The order of the folders, and the phases that hold passes and text to it.

use std::fs;
use std::path::Path;

use wavesmith_codegen::{Backend, mir, pass_names};

/// What all passes share, then the passes in their order, and then what runs them.
const MODULES: [&str; 19] = [
    "error",
    "mir",
    "analysis",
    "assembly",
    "prepare",
    "structurize",
    "dag",
    "abi",
    "select",
    "optimize",
    "fix_sgpr_copies",
    "wqm",
    "masks",
    "m0",
    "schedule",
    "regalloc",
    "expand_pseudos",
    "finish",
    "driver",
];

fn code_below(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| code_below(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path).unwrap(),
    }
}

fn rank(module: &str) -> Option<usize> {
    MODULES.iter().position(|&known| known == module)
}

/// The modules that paths from the crate's root name, those in a list in braces too.
fn imports(code: &str) -> Vec<&str> {
    let paths = code.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split(';').next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    paths.filter_map(|path| path.trim().split(|c: char| !c.is_alphanumeric() && c != '_').next()).collect()
}

#[test]
fn no_module_imports_a_later_one() {
    assert_eq!(imports("use crate::{m0, wqm::run}; crate::dag::Dag"), ["m0", "wqm", "dag"]);
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        assert!(rank(name).is_some() || name == "lib", "`{name}` has no place in the order");
        for import in imports(&code_below(&path)) {
            assert!(rank(import) <= rank(name), "`{name}` imports `{import}`");
        }
    }
    let ranks: Vec<usize> = pass_names().filter_map(|pass| rank(&pass.replace('-', "_"))).collect();
    assert!(ranks.len() >= 10 && ranks.is_sorted(), "{ranks:?}");
}

fn run(header: &str, body: &str, passes: &[&str]) -> Result<String, String> {
    let target = "gfx1100".parse().unwrap();
    let code =
        mir::parse(&format!("machine {header}\nb0:\n{body}\nend"), target).map_err(|error| error.message)?;
    Backend::default().run_passes(code, target, passes).map_err(|error| error.to_string())
}

#[test]
fn code_is_held_to_its_phase() {
    let pair = "v0 = v_mov_b32 v4 !dual\nv1 = v_mov_b32 v5 !dual";
    let load = "v0 = buffer_load_b32 v[4:7], off, 0";
    for (header, body, complaint) in [
        ("pixel after wqm", "%m0 = is_live", "cannot stand after `wqm`"),
        ("pixel after select", "%m0 = read_live_mask", "cannot stand after `select`"),
        ("pixel after masks", "lane b1\nb1:", "no wave graph"),
        ("pixel after wqm", "wave b1\nb1:", "comes with `masks`"),
        ("pixel after dag", "", "begins with `select`"),
        ("pixel\nlimits {max_vgprs=300}", "", "beyond the target's"),
        ("pixel", "%s0 = s_mov_b32 global g0", "a global is for"),
        ("after regalloc", "spill v0 vector 0", "no vector slot 0"),
        ("after regalloc\nframe {first_spill_vgpr=300}", "", "too large"),
        ("after frame\nframe {vector_slots=1}", "spill v0 vector 0", "left for `frame`"),
        ("after frame", &format!("waterfall s[8:9] 0 {load}"), "needs 7 SGPRs"),
        ("after waterfalls", load, "buffer_load_b32"),
        ("after regalloc", "jump b7", "leads to no block"),
        ("after regalloc", "branch s_nop b0, b0", "no branch"),
        ("after regalloc", "s_branch", "no exit"),
        ("after regalloc", "s0 = s_add_u32 s0, low g0", "`s_getpc_b64`"),
        ("after waits", pair, "half of a pair"),
        ("after dual_issue", &pair.replace("v5", "v8"), "v_mov_b32"),
    ] {
        let error = run(header, body, &[]).expect_err(body);
        assert!(error.contains(complaint), "{body}: {error}");
    }
    assert!(run("after dual_issue", pair, &[]).is_ok());
}

#[test]
fn a_pass_is_refused_outside_its_phases() {
    for (header, body, pass, complaint) in [
        ("pixel", "", "legalize", "not a pass on machine IR"),
        ("pixel", "", "waits", "not after `select`"),
        ("after hazards", "", "shrink", "not after `hazards`"),
        ("pixel", "%m0 = is_live", "masks", "needs `wqm` to have run"),
        ("after regalloc", "abort off", "waits", "needs `shrink` to have run"),
    ] {
        let error = run(header, body, &[pass]).expect_err(pass);
        assert!(error.contains(complaint), "{pass}: {error}");
    }
    assert!(run("pixel", "", &["regalloc", "waits"]).unwrap().starts_with("machine after waits"));
}
