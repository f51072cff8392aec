//! Specialisation constants, as `--spec` and pipeline files give them.

use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use wavesmith::Stage;
use wavesmith::vulkan::SpecValue;

/// A constant's id, for one stage or for all.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Name {
    pub stage: Option<Stage>,
    pub id: u32,
}

#[derive(Clone, Copy)]
pub struct Constant {
    pub name: Name,
    pub value: SpecValue,
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.stage.iter().try_for_each(|stage| write!(f, "{}:", stage.name()))?;
        write!(f, "{}", self.id)
    }
}

impl FromStr for Constant {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Constant> {
        let (name, value) = text.split_once('=').context("expected ID=VALUE or STAGE:ID=VALUE")?;
        let (stage, id) = name.split_once(':').map_or((None, name), |(stage, id)| (Some(stage), id));
        let name = Name { stage: stage.map(str::parse).transpose()?, id: parse_id(id)? };
        Ok(Constant { name, value: parse_value(value)? })
    }
}

pub fn parse_id(text: &str) -> Result<u32> {
    text.parse().ok().context("the id must be the constant's number, its `constant_id`")
}

pub fn parse_value(text: &str) -> Result<SpecValue> {
    let digits = text.strip_prefix("0x").or(text.strip_prefix("0X"));
    Ok(match (text.parse(), text.parse(), text.parse(), digits) {
        (Ok(truth), ..) => SpecValue::Bool(truth),
        // No integer is a negative zero.
        (_, Ok(integer), ..) if text != "-0" => SpecValue::Int(integer),
        (.., Ok(float), _) => SpecValue::Float(float),
        (.., Some(digits)) => SpecValue::ExactBits(u64::from_str_radix(digits, 16)?),
        _ => bail!("the value must be a number, true or false"),
    })
}

/// Those for all stages, and then those for `stage`. Of two with one id, the compiler takes the later.
pub fn for_stage(constants: &[Constant], stage: Option<Stage>) -> impl Iterator<Item = (u32, SpecValue)> {
    let of = move |stage| constants.iter().filter(move |constant| constant.name.stage == stage);
    of(None).chain(of(stage).filter(move |_| stage.is_some())).map(|it| (it.name.id, it.value))
}

/// A message for each of `constants` that is not among those that the inputs have.
pub fn without_effect(constants: &[Constant], found: &HashSet<Name>) -> Vec<String> {
    let mut seen = found.clone();
    let message = |name: Name| {
        let owner = name.stage.map_or("input".into(), |stage| format!("{} shader", stage.name()));
        format!("{name} has no effect: no {owner} has a specialisation constant with that id")
    };
    constants.iter().map(|constant| constant.name).filter(|&name| seen.insert(name)).map(message).collect()
}
