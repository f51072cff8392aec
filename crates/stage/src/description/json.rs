//! The JSON form of a description.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Pipeline;

const VERSION: u64 = 1;

/// The key `version`. A description without it is of version 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "u64", into = "u64")]
pub(super) struct Version;

impl TryFrom<u64> for Version {
    type Error = String;

    fn try_from(version: u64) -> Result<Version, String> {
        match version {
            VERSION => Ok(Version),
            _ => Err(format!("the version is {version}, and this release reads {VERSION}")),
        }
    }
}

impl From<Version> for u64 {
    fn from(_: Version) -> u64 {
        VERSION
    }
}

/// Text that is not a pipeline description. The message gives the line and the column.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct JsonError(serde_json::Error);

impl Pipeline {
    /// Reads a description that this release or an earlier one wrote.
    pub fn from_json(text: &str) -> Result<Pipeline, JsonError> {
        #[derive(Deserialize)]
        #[serde(expecting = "an object")]
        struct Head {
            #[serde(default, rename = "version")]
            _version: Version,
        }
        // The version is checked first, since a later one may have keys that this one does not know.
        let text = text.trim_start_matches('\u{feff}');
        serde_json::from_str(text).and_then(|_: Head| serde_json::from_str(text)).map_err(JsonError)
    }

    /// The form that [`Pipeline::from_json`] reads, without the keys that have no value.
    pub fn to_json(&self) -> String {
        let mut json = serde_json::to_value(self).unwrap_or_default();
        let mut pending = vec![&mut json];
        while let Some(value) = pending.pop() {
            match value {
                Value::Object(fields) => {
                    fields.retain(|_, field| !field.is_null());
                    pending.extend(fields.values_mut());
                }
                Value::Array(items) => pending.extend(items),
                _ => {}
            }
        }
        format!("{json:#}\n")
    }
}
