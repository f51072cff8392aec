//! Launches as test files and benchmark kernels state them in comments. docs/testing.md has the syntax.

use anyhow::{Context, Result, bail, ensure};

use crate::{Arg, Buffer, Launch, Scalar, Tolerance, Values};

/// A comment of the form `key: text`, with the `| text` comments that continue it.
#[derive(Clone, Debug)]
pub struct Directive {
    /// From 1.
    pub line: usize,
    pub key: String,
    pub text: String,
}

/// The directives among the lines that start with `comment`. A key is one word in lower case, in
/// the comment's first column or its second.
pub fn directives(source: &str, comment: &str) -> Vec<Directive> {
    let mut found = Vec::<Directive>::new();
    for (index, line) in source.lines().enumerate() {
        let Some(line) = line.strip_prefix(comment) else { continue };
        if let (Some(more), Some(last)) = (line.trim_start().strip_prefix('|'), found.last_mut()) {
            last.text = format!("{} {more}", last.text);
        } else if let Some((key, text)) = line.strip_prefix(' ').unwrap_or(line).split_once(": ")
            && key.bytes().all(|byte| byte.is_ascii_lowercase())
        {
            found.push(Directive { line: index + 1, key: key.to_owned(), text: text.trim().to_owned() });
        }
    }
    found
}

/// The launches that `run:` and `arg:` directives describe.
pub fn launches(directives: &[Directive]) -> Result<Vec<Launch>> {
    let mut launches = Vec::<Launch>::new();
    for Directive { line, key, text } in directives {
        let words: Vec<_> = text.split_whitespace().collect();
        let mut add = || {
            match key.as_str() {
                "run" => launches.push(parse_run(&words)?),
                "arg" => launches
                    .last_mut()
                    .context("no `run:` comes before")?
                    .args
                    .push(parse_arg(&words, *line as u64)?),
                _ => {}
            }
            anyhow::Ok(())
        };
        add().with_context(|| format!("line {line}"))?;
    }
    Ok(launches)
}

fn parse_run(words: &[&str]) -> Result<Launch> {
    let [kernel, settings @ ..] = words else { bail!("expected a kernel's name") };
    let (mut grid, mut group, mut offset) = (None, None, None);
    for setting in settings {
        let (key, list) =
            setting.split_once('=').with_context(|| format!("expected KEY=SIZES, not `{setting}`"))?;
        let sizes = Some(list.split(',').map(str::parse).collect::<Result<Vec<u32>, _>>()?);
        match key {
            "grid" => grid = sizes,
            "group" => group = sizes,
            "offset" => offset = sizes,
            _ => bail!("expected grid, group or offset, not `{key}`"),
        }
    }
    let padded =
        |sizes: &[u32], unused| std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(unused));
    let grid = grid.unwrap_or(vec![1]);
    Ok(Launch {
        kernel: (*kernel).to_owned(),
        dimensions: grid.len() as u32,
        group: padded(group.as_ref().unwrap_or(&grid), 1),
        grid: padded(&grid, 1),
        offset: padded(&offset.unwrap_or_default(), 0).map(u64::from),
        dynamic_lds_bytes: 0,
        args: Vec::new(),
    })
}

fn parse_arg(words: &[&str], seed: u64) -> Result<Arg> {
    let (words, tolerance) = match words {
        [rest @ .., "within", count, "ulp"] => (rest, Tolerance::Ulps(count.parse()?)),
        [rest @ .., "within", share, "relative"] => (rest, Tolerance::Relative(share.parse()?)),
        [rest @ .., "within", bound] => (rest, Tolerance::Absolute(bound.parse()?)),
        _ => (words, Tolerance::Exact),
    };
    let scalar = |name: &str| Scalar::from_name(name).with_context(|| format!("`{name}` is not a type"));
    let (direction, array, data) = match words {
        ["local", bytes] => return Ok(Arg::Unbacked(bytes.parse()?)),
        ["null"] => return Ok(Arg::Unbacked(0)),
        [direction @ ("in" | "out" | "inout"), array, data @ ..] => (*direction, array, data),
        [name, numbers @ ..] => {
            let scalar = scalar(name)?;
            return Ok(Arg::Value(Values { scalar, items: parse_numbers(scalar, numbers)? }));
        }
        [] => bail!("expected an argument"),
    };
    let (name, length) =
        array.strip_suffix(']').and_then(|array| array.split_once('[')).context("expected TYPE[LENGTH]")?;
    let (scalar, length) = (scalar(name)?, length.parse()?);
    let values = |words: &[&str]| parse_data(scalar, length, words, seed);
    let (before, after) = match (direction, data.iter().position(|&word| word == "->")) {
        ("in", None) => (Some(data), None),
        ("out", None) => (None, Some(data)),
        ("inout", Some(arrow)) => (Some(&data[..arrow]), Some(&data[arrow + 1..])),
        _ => bail!("`->` belongs between the two sets of values of an inout buffer"),
    };
    let after = after.map(values).transpose()?.map(|values| (values, tolerance));
    Ok(Arg::Buffer(Buffer { before: before.map(values).transpose()?, after }))
}

fn parse_data(scalar: Scalar, length: usize, words: &[&str], mut seed: u64) -> Result<Values> {
    let items: Vec<_> = match (words, scalar) {
        (["any"], _) => vec![None; length],
        (["repeat", pattern @ ..], _) => {
            parse_numbers(scalar, pattern)?.into_iter().cycle().take(length).collect()
        }
        (["range", start, step], Scalar::Float(_)) => {
            let (start, step): (f64, f64) = (start.parse()?, step.parse()?);
            (0..length).map(|index| Some(scalar.nearest(start + step * index as f64))).collect()
        }
        (["range", start, step], _) => {
            let (start, step) = (scalar.parse(start)?, scalar.parse(step)?);
            (0..length as u64)
                .map(|index| Some(start.wrapping_add(step.wrapping_mul(index)) & scalar.mask()))
                .collect()
        }
        (["random", low, high], _) => {
            let (low, high): (f64, f64) = (low.parse()?, high.parse()?);
            (0..length).map(|_| Some(scalar.nearest(low + (high - low) * next_fraction(&mut seed)))).collect()
        }
        _ => parse_numbers(scalar, words)?,
    };
    ensure!(items.len() == length, "{} values instead of {length}", items.len());
    Ok(Values { scalar, items })
}

/// Numbers, `_` for one that does not matter, and `NUMBER*COUNT` for a run.
fn parse_numbers(scalar: Scalar, words: &[&str]) -> Result<Vec<Option<u64>>> {
    let mut items = Vec::new();
    for word in words {
        let (number, count) = word.split_once('*').unwrap_or((word, "1"));
        let item = if number == "_" { None } else { Some(scalar.parse(number)?) };
        items.extend(std::iter::repeat_n(item, count.parse()?));
    }
    Ok(items)
}

/// From 0 up to 1, by a linear congruential generator with Knuth's constants.
fn next_fraction(state: &mut u64) -> f64 {
    *state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
    (*state >> 11) as f64 / (1u64 << 53) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_launch_checks_what_it_states() {
        let source =
            "; Prose: not a directive.\n; run: k grid=3\n; arg: inout u8[4] range 254 1 -> 7*2\n;  | _ 9\n";
        let [launch] = &launches(&directives(source, ";")).unwrap()[..] else {
            panic!("one launch expected")
        };
        assert_eq!((launch.grid, launch.group), ([3, 1, 1], [3, 1, 1]));
        assert_eq!(launch.buffers().next().unwrap().1.initial_bytes(), [254, 255, 0, 1]);
        assert!(launch.check(&[vec![7, 7, 1, 9]]).is_ok());
        assert!(launch.check(&[vec![7, 7, 1, 8]]).is_err());
    }
}
