//! Modules with the same parent do not import each other in a circle. What a module takes from its ancestors does
//! not count, even if they only re-export it.

use std::collections::BTreeSet;
use std::path::PathBuf;

/// The crates that are free of circles, and stay so.
const CRATES: [&str; 10] = ["asm", "capi", "cli", "codegen", "debug", "elf", "emulator", "ir", "isa", "opt"];

/// Adds the paths of the tree at the start of `text`, such as `super::a::{b::C, d}`. Gives the text after it.
fn read_tree<'a>(mut text: &'a str, mut path: Vec<&'a str>, paths: &mut Vec<Vec<&'a str>>) -> &'a str {
    loop {
        if text.starts_with('{') {
            while text.starts_with(['{', ',']) {
                text = read_tree(text[1..].trim_start(), path.clone(), paths);
                text = &text[text.find([',', '}']).unwrap()..];
            }
            return &text[1..];
        }
        let (word, rest) = text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap());
        match word {
            "crate" => path.clear(),
            "super" => _ = path.pop(),
            _ => path.push(word),
        }
        let Some(more) = rest.strip_prefix("::") else {
            paths.push(path);
            return rest;
        };
        text = more;
    }
}

/// The imports that lie on a circle or between two, each as the paths of two sibling modules.
fn circles(files: &[(PathBuf, String)]) -> BTreeSet<(String, String)> {
    let mut imports = BTreeSet::new();
    for (file, code) in files {
        let parts = file.iter().map(|part| part.to_str().unwrap().trim_end_matches(".rs"));
        let module: Vec<_> = parts.filter(|&part| part != "mod").collect();
        let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let mut paths = Vec::new();
        for (start, _) in code.match_indices("crate::").chain(code.match_indices("super::")) {
            if !code[..start].ends_with("::") {
                read_tree(&code[start..], module.clone(), &mut paths);
            }
        }
        for path in paths {
            if let Some(fork) = module.iter().zip(&path).position(|(own, other)| own != other) {
                imports.insert((module[..=fork].join("::"), path[..=fork].join("::")));
            }
        }
    }
    loop {
        let before = imports.clone();
        imports.retain(|(from, to)| {
            before.iter().any(|it| it.0 == *to) && before.iter().any(|it| it.1 == *from)
        });
        if imports == before {
            return imports;
        }
    }
}

#[test]
fn modules_form_no_circle() {
    for name in CRATES {
        assert_eq!(
            circles(&crate::files(&format!("crates/{name}/src"))),
            BTreeSet::new(),
            "in crates/{name}"
        );
    }
}

#[test]
fn a_circle_is_caught_through_groups_and_descendants() {
    let files = |last: &str| {
        [("a/inner.rs", "use crate::{b::{B, C}, d};"), ("b/mod.rs", "use super::c::C;"), ("c.rs", last)]
            .map(|(path, code)| (path.into(), code.to_owned()))
    };
    assert_eq!(circles(&files("use crate::d::D;")).len(), 0);
    assert_eq!(circles(&files("type A = crate::a::A;")).len(), 3);
}
