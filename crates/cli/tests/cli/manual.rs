//! Runs each `console` block of the README and the manual in a shell. A command starts with `$ `,
//! and the lines below it are all that it prints; `...` stands for any text up to the next line given.
#![cfg(unix)]

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::{Folder, PROGRAM, pixels};

#[test]
fn every_command_prints_what_the_page_shows() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let pages = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut commands = 0;
    for page in pages
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain([root.join("README.md")])
    {
        let folder = Folder::with(&[]);
        std::os::unix::fs::symlink(root.join("examples"), folder.path("examples")).unwrap();
        let text = fs::read_to_string(&page).unwrap_or_else(|error| panic!("{}: {error}", page.display()));
        let blocks = text.split("```console").skip(1).filter_map(|rest| rest.split("```").next());
        for step in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
            let step = step.replace("\\\n", " ");
            let (command, shown) = step.split_once('\n').unwrap_or((&step, ""));
            // Cargo has built the program already.
            let command =
                &command.replace(&format!("cargo run -p {} --", env!("CARGO_PKG_NAME")), "wavesmith");
            let printed = shell(&folder, command);
            assert!(
                matches(shown.trim_end(), printed.trim_end()),
                "{}: `{command}` prints:\n{printed}",
                page.display()
            );
            commands += 1;
        }
        if page.ends_with("README.md") {
            assert_alike(&folder.read("knot.png"), &fs::read(root.join("docs/knot.png")).unwrap());
        }
    }
    assert!(commands > 0);
}

#[test]
fn the_reference_names_every_operation() {
    let page = include_str!("../../../../docs/ir.md");
    for name in wavesmith::ir::Op::NAMES {
        assert!(["`", ".", "{"].iter().any(|end| page.contains(&format!("`{name}{end}"))), "{name}");
    }
}

/// Other code rounds differently, which moves a few samples across an edge.
fn assert_alike(drawn: &[u8], shown: &[u8]) {
    let (drawn, shown) = (pixels(drawn), pixels(shown));
    let is_off = |(a, b): &(&[u8; 4], &[u8; 4])| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > 2);
    let off = drawn.iter().zip(&shown).filter(is_off).count();
    assert!(
        drawn.len() == shown.len() && off < shown.len() / 1000,
        "{off} pixels differ from the README's picture"
    );
}

/// All that the command prints. It must succeed, unless it reports an error.
fn shell(folder: &Folder, command: &str) -> String {
    let path = format!("{}:{}", Path::new(PROGRAM).parent().unwrap().display(), env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    let output = shell
        .args(["-c", &format!("exec 2>&1; {command}")])
        .env("PATH", path)
        .current_dir(&folder.0)
        .output()
        .unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.success() != printed.starts_with("error"),
        "`{command}`: {}\n{printed}",
        output.status
    );
    printed
}

fn matches(shown: &str, printed: &str) -> bool {
    let Some((start, rest)) = shown.split_once("...") else { return shown == printed };
    printed.strip_prefix(start).is_some_and(|tail| {
        (0..=tail.len()).filter_map(|skip| tail.get(skip..)).any(|tail| matches(rest, tail))
    })
}
