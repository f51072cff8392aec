//! A generation is named only in the arms of a match that names them all. A new one then fails to compile
//! wherever it needs an answer, and is never taken for another.

const PATH: &str = "Generation::";

/// The numbers of the lines that name a generation in another way.
fn offences(code: &str) -> Vec<usize> {
    let lines: Vec<_> = code.lines().collect();
    let depth = |line: &str| line.len() - line.trim_start().len();
    let is_arm = |line: &str| line.trim_start_matches([' ', '|']).starts_with(PATH);
    let is_in_full_match = |index: usize| {
        let own = depth(lines[index]);
        let is_outside = |line: &&str| !line.is_empty() && depth(line) < own;
        let Some(head) = lines[..index].iter().rposition(is_outside) else { return false };
        let block = lines[head + 1..].iter().take_while(|line| !is_outside(line));
        let mut arms = block.filter(|line| depth(line) == own && !line[own..].starts_with(['}', ']', ')']));
        lines[head].contains("match ") && arms.all(|line| is_arm(line))
    };
    let names_one = |line: &str| line.replace("Generation::ALL", "").contains(PATH);
    (0..lines.len())
        .filter(|&index| names_one(lines[index]) && !is_in_full_match(index))
        .map(|index| index + 1)
        .collect()
}

#[test]
fn each_match_on_a_generation_is_exhaustive() {
    let files = ["crates", "tests", "benches", "examples"].into_iter().flat_map(crate::files);
    // The build script writes the table, and this file has bad examples.
    let files = files.filter(|(path, _)| !path.starts_with("isa/build") && !path.starts_with("source"));
    let found: Vec<_> =
        files.map(|(path, code)| (path, offences(&code))).filter(|it| !it.1.is_empty()).collect();
    assert!(found.is_empty(), "ask for a feature, or match every generation without a wildcard: {found:?}");
}

#[test]
fn wildcards_and_comparisons_are_caught() {
    let with_arm =
        |last| format!("match it {{\n    Generation::Gfx8 => {{\n        1\n    }}\n    {last} => 2,\n}}");
    assert_eq!(offences(&with_arm("Generation::Gfx9")), [0; 0]);
    assert_eq!(offences(&with_arm("_")), [2]);
    assert_eq!(offences(&with_arm("other")), [2]);
    assert_eq!(offences("fn old() {\n    it == Generation::Gfx8\n}"), [2]);
    assert_eq!(offences("use Generation::*;"), [1]);
}
