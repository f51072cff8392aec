//! Reads the launches that a piglit OpenCL test describes: a `[config]` section of defaults, then
//! one `[test]` section for each.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use wavesmith_test_support::{Arg, Buffer, Launch, Scalar, Tolerance, Values};

/// The largest workgroup that an OpenCL kernel accepts by default.
const MAX_GROUP: u32 = 256;

/// The `key: value` lines of one test, after those of the defaults.
pub struct Test {
    entries: Vec<(String, String)>,
}

/// The tests in a file's `/*! ... !*/` comment, or in the whole file if it has none.
pub fn tests(text: &str) -> Result<Vec<Test>> {
    let header = text.split_once("/*!").map_or(text, |(_, rest)| rest.split("!*/").next().unwrap_or(rest));
    let (mut defaults, mut tests) = (Vec::new(), Vec::<Test>::new());
    let mut in_test = false;
    for line in logical_lines(header) {
        match (line.trim(), line.split_once(':')) {
            ("", _) => {}
            ("[config]", _) => in_test = false,
            ("[test]", _) => {
                in_test = true;
                tests.push(Test { entries: defaults.clone() });
            }
            (section, None) if section.starts_with("[program") => break,
            (_, Some((key, value))) => {
                let entries =
                    tests.last_mut().filter(|_| in_test).map_or(&mut defaults, |test| &mut test.entries);
                entries.push((key.trim().to_owned(), value.trim().to_owned()));
            }
            (other, None) => bail!("cannot read the line `{other}`"),
        }
    }
    Ok(tests)
}

/// Drops comments, and joins lines that end in a backslash.
fn logical_lines(text: &str) -> Vec<String> {
    let mut lines = vec![String::new()];
    for line in text.trim_start_matches('\u{feff}').lines() {
        let line = line.split('#').next().unwrap_or(line).trim_end();
        let last = lines.len() - 1;
        lines[last] += line.trim_end_matches('\\');
        lines[last].push(' ');
        if !line.ends_with('\\') {
            lines.push(String::new());
        }
    }
    lines
}

impl Test {
    fn get(&self, key: &str) -> Option<&str> {
        self.entries.iter().rev().find(|entry| entry.0 == key).map(|entry| entry.1.as_str())
    }

    /// The test passes only if its results differ from the stated ones.
    pub fn expects_failure(&self) -> bool {
        self.get("expect_test_fail").is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
    }

    /// The first `dimensions` numbers under `key`, padded with `unused`.
    fn triple(&self, key: &str, dimensions: u32, unused: u32) -> Result<Option<[u32; 3]>> {
        let Some(text) = self.get(key).filter(|text| !text.eq_ignore_ascii_case("null")) else {
            return Ok(None);
        };
        let mut sizes = [unused; 3];
        for (size, word) in sizes.iter_mut().zip(text.split_whitespace()).take(dimensions as usize) {
            *size = Scalar::Unsigned(4).parse(word)? as u32;
        }
        Ok(Some(sizes))
    }

    pub fn launch(&self) -> Result<Launch> {
        let dimensions = self.get("dimensions").unwrap_or("1").parse().context("dimensions")?;
        let grid = self.triple("global_size", dimensions, 1)?.unwrap_or([1; 3]);
        let mut args = BTreeMap::new();
        for (key, text) in self.entries.iter().filter(|entry| entry.0 == "arg_in" || entry.0 == "arg_out") {
            add_arg(&mut args, text, key == "arg_out").with_context(|| format!("{key}: {text:.40}"))?;
        }
        ensure!(args.keys().copied().eq(0..args.len()), "the test leaves out an argument");
        Ok(Launch {
            dynamic_lds_bytes: 0,
            kernel: self.get("kernel_name").context("the test names no kernel")?.to_owned(),
            grid,
            group: self.triple("local_size", dimensions, 1)?.unwrap_or_else(|| largest_even_group(grid)),
            offset: self.triple("global_offset", dimensions, 0)?.unwrap_or_default().map(u64::from),
            dimensions,
            args: args.into_values().collect(),
        })
    }
}

/// What a runtime picks when it is given no workgroup size.
fn largest_even_group(grid: [u32; 3]) -> [u32; 3] {
    let mut room = MAX_GROUP;
    grid.map(|extent| {
        let size = (1..=room).rev().find(|&size| extent.is_multiple_of(size)).unwrap_or(1);
        room /= size;
        size
    })
}

/// Reads `INDEX TYPE VALUES` or `INDEX buffer TYPE[LENGTH] VALUES [tolerance T [ulp]]`.
fn add_arg(args: &mut BTreeMap<usize, Arg>, text: &str, is_output: bool) -> Result<()> {
    let words: Vec<&str> = text.split_whitespace().collect();
    let (words, tolerance) = split_tolerance(&words)?;
    match words {
        [index, "buffer", array, values @ ..] => {
            let (name, length) =
                array.trim_end_matches(']').split_once('[').context("the buffer has no length")?;
            let (vector, length) = (VectorType::parse(name)?, length.parse()?);
            if matches!(values, ["NULL" | "null"]) {
                args.insert(
                    index.parse()?,
                    Arg::Unbacked(vector.values(&["repeat", "0"], length)?.size() as u32),
                );
                return Ok(());
            }
            let values = vector.values(values, length)?;
            match args.entry(index.parse()?).or_insert(Arg::Buffer(Buffer::default())) {
                Arg::Buffer(buffer) if is_output => buffer.after = Some((values, tolerance)),
                Arg::Buffer(buffer) => buffer.before = Some(values),
                _ => bail!("the argument is given twice"),
            }
        }
        [index, name, values @ ..] if !is_output => {
            args.insert(index.parse()?, Arg::Value(VectorType::parse(name)?.values(values, 1)?));
        }
        _ => bail!("expected an index, a type and values"),
    }
    Ok(())
}

fn split_tolerance<'a>(words: &'a [&'a str]) -> Result<(&'a [&'a str], Tolerance)> {
    Ok(match words {
        [rest @ .., "tolerance", count, "ulp"] => (rest, Tolerance::Ulps(Scalar::Unsigned(8).parse(count)?)),
        [rest @ .., "tolerance", bound] => {
            (rest, Tolerance::Absolute(f64::from_bits(Scalar::Float(8).parse(bound)?)))
        }
        _ => (words, Tolerance::Ulps(0)),
    })
}

struct VectorType {
    scalar: Scalar,
    lanes: usize,
}

impl VectorType {
    fn parse(name: &str) -> Result<Self> {
        let base = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let scalar = match base {
            "char" => Scalar::Signed(1),
            "short" => Scalar::Signed(2),
            "int" => Scalar::Signed(4),
            "long" => Scalar::Signed(8),
            "uchar" => Scalar::Unsigned(1),
            "ushort" => Scalar::Unsigned(2),
            "uint" => Scalar::Unsigned(4),
            "ulong" => Scalar::Unsigned(8),
            "half" => Scalar::Float(2),
            "float" => Scalar::Float(4),
            "double" => Scalar::Float(8),
            _ => bail!("arguments of type `{name}` are not supported"),
        };
        Ok(Self { scalar, lanes: name[base.len()..].parse().unwrap_or(1) })
    }

    /// `length` vectors. One of three lanes takes the room of four.
    fn values(&self, words: &[&str], length: usize) -> Result<Values> {
        let count = length * self.lanes;
        let parse =
            |words: &[&str]| words.iter().map(|word| self.scalar.parse(word)).collect::<Result<Vec<_>>>();
        let numbers = match words {
            ["repeat" | "REPEAT", pattern @ ..] => parse(pattern)?.into_iter().cycle().take(count).collect(),
            ["random" | "RANDOM"] => {
                (1..=count).map(|index| self.scalar.nearest((index * 37 % 101) as f64)).collect()
            }
            _ => parse(words)?,
        };
        ensure!(numbers.len() == count, "{} values instead of {count}", numbers.len());
        let padding = (self.lanes == 3).then_some(None);
        let items =
            numbers.chunks(self.lanes).flat_map(|vector| vector.iter().copied().map(Some).chain(padding));
        Ok(Values { scalar: self.scalar, items: items.collect() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_inherits_the_defaults() {
        let text = "/*!\r\n[config]\r\nkernel_name: k # the only one\r\nglobal_size: 700 0 0\r\n[test]\r\n\
                    arg_out: 0 buffer int3[2] repeat 1 \\\r\n -2 tolerance 1\r\narg_in: 1 buffer long[2] NULL\r\n!*/";
        let launch = tests(text).unwrap()[0].launch().unwrap();
        assert_eq!((launch.kernel.as_str(), launch.grid, launch.group), ("k", [700, 1, 1], [175, 1, 1]));
        let [Arg::Buffer(Buffer { before: None, after: Some((values, tolerance)) }), Arg::Unbacked(16)] =
            &launch.args[..]
        else {
            panic!("wrong arguments: {:?}", launch.args);
        };
        let (one, minus_two) = (Some(1), Some(0xffff_fffe));
        assert_eq!(values.items, [one, minus_two, one, None, minus_two, one, minus_two, None]);
        assert_eq!(*tolerance, Tolerance::Absolute(1.0));
    }
}
