//! `--depfile`: what each output was made from, in the part of Make's syntax that Ninja reads too.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::files;

/// No spelling of these means the same to both programs.
const UNWRITABLE: &[u8] = b"\n\r\t;=|*<>^`";

#[derive(Default)]
pub struct Rule {
    pub outputs: Vec<PathBuf>,
    pub inputs: Vec<PathBuf>,
}

/// `common` are inputs of every rule. Each input also gets an empty rule, so that Make goes on when it is gone.
pub fn render<'a>(rules: impl Iterator<Item = &'a Rule>, common: &'a [PathBuf]) -> Result<Vec<u8>> {
    let (mut text, mut empty_rules, mut known) = (Vec::new(), Vec::new(), HashSet::new());
    for rule in rules {
        let (mut list, mut listed) = (Vec::new(), HashSet::new());
        for input in
            rule.inputs.iter().chain(common).filter(|path| files::is_regular(path) && listed.insert(*path))
        {
            let name = escaped(input)?;
            list.extend([b" \\\n  ", &name[..]].concat());
            if known.insert(input) {
                empty_rules.extend([b"\n", &name[..], b":\n"].concat());
            }
        }
        for output in &rule.outputs {
            let is_pattern = output.as_os_str().as_encoded_bytes().contains(&b'%');
            ensure!(!is_pattern, "--depfile cannot name the output {}, which holds '%'", output.display());
            text.extend([&escaped(output)?[..], b":", &list, b"\n"].concat());
        }
    }
    Ok([text, empty_rules].concat())
}

fn escaped(path: &Path) -> Result<Vec<u8>> {
    let mut name = Vec::new();
    for &byte in path.as_os_str().as_encoded_bytes() {
        match byte {
            b'\\' if cfg!(windows) => name.push(b'/'),
            _ if byte == b'\\' || UNWRITABLE.contains(&byte) => {
                bail!("--depfile cannot name {}, which holds {:?}", path.display(), char::from(byte))
            }
            b'$' => name.extend(b"$$"),
            b':' if cfg!(windows) => name.push(byte),
            b' ' | b'#' | b':' => name.extend([b'\\', byte]),
            _ => name.push(byte),
        }
    }
    Ok(name)
}
