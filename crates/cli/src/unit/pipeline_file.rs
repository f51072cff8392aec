//! A pipeline file: JSON that names the stages of one pipeline, their constants and its state.

use std::fmt;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess};
use serde_json::Value;
use wavesmith::Stage;
use wavesmith::vulkan::{Pipeline, SpecValue};

use crate::constants::{self, Constant, Name};
use crate::diagnostics::{Fault, Message, Source};
use crate::files;

/// What the name of one ends with, for it to be found in a folder.
pub const SUFFIX: &str = ".pipeline.json";
const VERSION: u64 = 1;
const FORM: &str = r#"a pipeline file has the form { "stages": { "vertex": "a.spv", ... }, "constants": { ... }, "state": { ... } }, where the state is a pipeline description"#;

pub struct PipelineFile {
    /// In the order of the pipeline, or of the list.
    pub stages: Vec<StageFile>,
    pub constants: Vec<Constant>,
    pub state: Option<PathOr<Box<Pipeline>>>,
}

pub struct StageFile {
    /// In a list, the module may be left to tell.
    pub stage: Option<Stage>,
    pub path: PathBuf,
    pub entry: Option<String>,
    /// In a list, those of this shader alone.
    pub constants: Vec<(u32, SpecValue)>,
}

/// A string that names a file, or an object.
pub enum PathOr<T> {
    Path(PathBuf),
    Object(T),
}

/// Whether a file that starts with these bytes is meant as JSON, in any encoding.
pub fn is_json(path: &Path, start: &[u8]) -> bool {
    let is_padding = |byte: &&u8| byte.is_ascii_whitespace() || b"\0\xef\xbb\xbf\xfe\xff".contains(byte);
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
        || start.iter().find(|byte| !is_padding(byte)) == Some(&b'{')
}

impl PipelineFile {
    /// Paths in it start from `folder`.
    pub fn parse(source: &Source, folder: &Path) -> Result<PipelineFile, Fault> {
        let text = files::text(&source.name, &source.bytes)?;
        // The version is checked first, since a later one may have keys that this one does not know.
        let File { stages, constants, state, .. } =
            serde_json::from_str(text).and_then(|_: Head| serde_json::from_str(text)).map_err(|error| {
                let message = error.to_string();
                let cause = message.rsplit_once(" at line ").map_or(&*message, |parts| parts.0);
                let help = ["expected one of `version`, `stages`", "field `stages`"]
                    .iter()
                    .any(|it| cause.contains(it));
                Message::in_text(source, [error.line(), error.column()], cause, help.then_some(FORM))
            })?;
        let named = |stage, list: Constants| {
            list.0
                .into_iter()
                .map(move |(Id(id), Number(value))| Constant { name: Name { stage, id }, value })
        };
        let mut file =
            PipelineFile { stages: Vec::new(), constants: named(None, constants).collect(), state };
        if let Some(PathOr::Path(path)) = &mut file.state {
            *path = locate(folder, path);
        }
        for (key, member) in stages.0 {
            let Member { file: path, stage, entry, constants } = match member {
                PathOr::Path(file) => {
                    Member { file, stage: None, entry: None, constants: Constants::default() }
                }
                PathOr::Object(member) => member,
            };
            if key.is_some() && stage.is_some() {
                return Err(Message::in_text(
                    source,
                    [1, 1],
                    "only a shader in a list has the key `stage`",
                    None,
                ));
            }
            let (stage, mut constants) =
                (key.or(stage.map(|it| it.0)), Vec::from_iter(named(key, constants)));
            if key.is_some() {
                file.constants.append(&mut constants);
            }
            let constants = constants.into_iter().map(|it| (it.name.id, it.value)).collect();
            file.stages.push(StageFile { stage, path: locate(folder, &path), entry, constants });
        }
        if file.stages.is_empty() {
            return Err(Message::in_text(source, [1, 1], "the pipeline has no stage", Some(FORM)));
        }
        Ok(file)
    }

    /// Those that it names.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        let state = if let Some(PathOr::Path(path)) = &self.state { Some(path) } else { None };
        self.stages.iter().map(|stage| &stage.path).chain(state)
    }
}

/// A file that was written on Windows may have backslashes. `-` is a file like any other.
fn locate(folder: &Path, path: &Path) -> PathBuf {
    let path = folder.join(path.to_string_lossy().replace('\\', "/"));
    if files::is_standard(&path) { Path::new(".").join(path) } else { path }
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Head {
    #[serde(default, rename = "version", deserialize_with = "check_version")]
    _version: (),
}

fn check_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<(), D::Error> {
    match u64::deserialize(deserializer)? {
        VERSION => Ok(()),
        other => Err(de::Error::custom(format!("the version is {other}, and this release reads {VERSION}"))),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object")]
struct File {
    #[serde(rename = "version")]
    _version: Option<u64>,
    stages: Stages,
    #[serde(default)]
    constants: Constants,
    state: Option<PathOr<Box<Pipeline>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Member {
    file: PathBuf,
    stage: Option<StageName>,
    entry: Option<String>,
    #[serde(default)]
    constants: Constants,
}

/// An object by stage, which is put in the order of a pipeline, or a list.
struct Stages(Vec<(Option<Stage>, PathOr<Member>)>);

impl<'de> Deserialize<'de> for Stages {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Stages(Vec::new()))
    }
}

impl<'de> de::Visitor<'de> for Stages {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object or a list")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self, A::Error> {
        let Pairs(mut pairs) = Pairs::<StageName, _>::default().visit_map(map)?;
        pairs.sort_by_key(|it| Stage::SHADERS.iter().chain(&Stage::RAYS).position(|&stage| stage == it.0.0));
        Ok(Stages(pairs.into_iter().map(|(StageName(stage), member)| (Some(stage), member)).collect()))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(member) = list.next_element()? {
            self.0.push((None, member));
        }
        Ok(self)
    }
}

type Constants = Pairs<Id, Number>;

#[derive(Deserialize, PartialEq)]
#[serde(try_from = "String")]
struct StageName(Stage);

impl TryFrom<String> for StageName {
    type Error = wavesmith::Error;

    fn try_from(name: String) -> Result<StageName, wavesmith::Error> {
        name.parse().map(StageName)
    }
}

#[derive(Deserialize, PartialEq)]
#[serde(try_from = "String")]
struct Id(u32);

impl TryFrom<String> for Id {
    type Error = anyhow::Error;

    fn try_from(text: String) -> anyhow::Result<Id> {
        constants::parse_id(&text).map(Id)
    }
}

/// JSON has no hexadecimal numbers, so a string holds what `--spec` takes.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
struct Number(SpecValue);

impl TryFrom<Value> for Number {
    type Error = anyhow::Error;

    fn try_from(value: Value) -> anyhow::Result<Number> {
        constants::parse_value(value.as_str().unwrap_or(&value.to_string())).map(Number)
    }
}

/// An object that has no key twice.
struct Pairs<K, V>(Vec<(K, V)>);

impl<K, V> Default for Pairs<K, V> {
    fn default() -> Self {
        Pairs(Vec::new())
    }
}

impl<'de, K: Deserialize<'de> + PartialEq, V: Deserialize<'de>> Deserialize<'de> for Pairs<K, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Pairs::default())
    }
}

impl<'de, K: Deserialize<'de> + PartialEq, V: Deserialize<'de>> de::Visitor<'de> for Pairs<K, V> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key()? {
            if self.0.iter().any(|pair| pair.0 == key) {
                return Err(de::Error::custom("the object has this key twice"));
            }
            self.0.push((key, map.next_value()?));
        }
        Ok(self)
    }
}

// Serde's untagged enums would lose the place and the cause of an error within the object.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for PathOr<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PathOrVisitor(PhantomData))
    }
}

struct PathOrVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> de::Visitor<'de> for PathOrVisitor<T> {
    type Value = PathOr<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the path of a file, or an object")
    }

    fn visit_str<E>(self, path: &str) -> Result<PathOr<T>, E> {
        Ok(PathOr::Path(path.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<PathOr<T>, A::Error> {
        T::deserialize(de::value::MapAccessDeserializer::new(map)).map(PathOr::Object)
    }
}
