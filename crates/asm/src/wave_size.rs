//! Instructions depend on the wave size, but come before the lines that state it. So those are looked for first.

use std::collections::BTreeMap;

use wavesmith_isa::WaveSize;

/// The first that a descriptor or the metadata states.
pub fn first_stated(text: &str) -> Option<WaveSize> {
    text.match_indices("wavefront_size").find_map(|(at, _)| {
        const REACH: usize = 64;
        let before =
            text.as_bytes()[..at].iter().rev().take(REACH).take_while(|&&byte| byte != b'\n').count();
        // Otherwise it is in a comment or a string.
        (before < REACH).then_some(())?;
        let mut words = text
            .get(at - before..text.floor_char_boundary(at + REACH))?
            .split_whitespace()
            .skip_while(|&word| word == "-");
        match (words.next()?, words.next()?.split([';', '/', ',']).next()?) {
            (".amdhsa_wavefront_size32", "1" | "0x1") | (".wavefront_size:", "32" | "0x20") => {
                Some(WaveSize::Wave32)
            }
            (".amdhsa_wavefront_size32", "0" | "0x0") | (".wavefront_size:", "64" | "0x40") => {
                Some(WaveSize::Wave64)
            }
            _ => None,
        }
    })
}

/// That of each function which PAL's metadata names, if they are not all the same.
pub fn of_functions(text: &str) -> BTreeMap<&str, WaveSize> {
    let (mut sizes, mut name) = (BTreeMap::new(), "");
    let metadata = text.split_once(".amdgpu_pal_metadata").map_or("", |parts| parts.1);
    for (key, value) in metadata.lines().filter_map(|line| line.split_once(':')) {
        let [key, value] = [key, value].map(|part| part.trim().trim_matches(['"', '\'']));
        match key {
            ".entry_point_symbol" => name = value,
            ".wavefront_size" => {
                sizes.extend(first_stated(&format!("{key}: {value}")).map(|size| (name, size)))
            }
            // A function that is no stage has its name as a key.
            _ if !key.starts_with(['.', '-']) => name = key,
            _ => {}
        }
    }
    if sizes.values().all(|size| Some(size) == sizes.values().next()) {
        sizes.clear();
    }
    sizes
}
