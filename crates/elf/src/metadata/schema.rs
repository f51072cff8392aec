//! Typed views of metadata. One declaration gives a type with its writer and its reader, so the two
//! cannot disagree on a key.

use super::Value;
use crate::ReadError;

/// A type that is stored under a metadata key.
pub(crate) trait Field: Sized {
    /// `None` leaves the key out.
    fn to_value(&self) -> Option<Value<'_>>;

    /// `key` names the place in an error.
    fn from_value(value: &Value<'_>, key: &'static str) -> Result<Self, ReadError>;

    /// Reads the entry `key` of `map`. An absent one has its default.
    fn from_entry(map: &Value<'_>, key: &'static str) -> Result<Self, ReadError>
    where
        Self: Default,
    {
        let Value::Map(entries) = map else { return Ok(Self::default()) };
        let entry = entries.iter().find(|entry| as_text(&entry.0) == Some(key));
        entry.map_or_else(|| Ok(Self::default()), |entry| Self::from_value(&entry.1, key))
    }
}

pub(crate) fn as_text<'a>(value: &Value<'a>) -> Option<&'a str> {
    if let Value::String(text) = *value { text.into_str() } else { None }
}

macro_rules! integer_fields {
    ($($type:ty),*) => {$(
        impl Field for $type {
            fn to_value(&self) -> Option<Value<'_>> {
                Some(Value::from(*self))
            }

            fn from_value(value: &Value<'_>, key: &'static str) -> Result<Self, ReadError> {
                value.as_u64().and_then(|number| number.try_into().ok()).ok_or(ReadError::MetadataKey(key))
            }
        }
    )*};
}
integer_fields!(u8, u32, u64);

impl Field for bool {
    fn to_value(&self) -> Option<Value<'_>> {
        Some(Value::Boolean(*self))
    }

    fn from_value(value: &Value<'_>, key: &'static str) -> Result<Self, ReadError> {
        match *value {
            Value::Boolean(flag) => Ok(flag),
            _ if let Some(number @ (0 | 1)) = value.as_u64() => Ok(number == 1),
            _ => Err(ReadError::MetadataKey(key)),
        }
    }
}

impl Field for String {
    fn to_value(&self) -> Option<Value<'_>> {
        Some(Value::from(self.as_str()))
    }

    fn from_value(value: &Value<'_>, key: &'static str) -> Result<Self, ReadError> {
        as_text(value).map(str::to_owned).ok_or(ReadError::MetadataKey(key))
    }
}

impl<T: Field> Field for Option<T> {
    fn to_value(&self) -> Option<Value<'_>> {
        self.as_ref()?.to_value()
    }

    fn from_value(value: &Value<'_>, key: &'static str) -> Result<Self, ReadError> {
        T::from_value(value, key).map(Some)
    }
}

impl<T: Field> Field for Vec<T> {
    fn to_value(&self) -> Option<Value<'_>> {
        (!self.is_empty()).then(|| Value::Array(self.iter().filter_map(T::to_value).collect()))
    }

    fn from_value(value: &Value<'_>, key: &'static str) -> Result<Self, ReadError> {
        let Value::Array(items) = value else { return Err(ReadError::MetadataKey(key)) };
        items.iter().map(|item| T::from_value(item, key)).collect()
    }
}

impl<T: Field, const N: usize> Field for [T; N] {
    fn to_value(&self) -> Option<Value<'_>> {
        Some(Value::Array(self.iter().filter_map(T::to_value).collect()))
    }

    fn from_value(value: &Value<'_>, key: &'static str) -> Result<Self, ReadError> {
        Vec::from_value(value, key)?.try_into().map_err(|_| ReadError::MetadataKey(key))
    }
}

/// A map whose keys are data, in the order of the file.
impl<K: Field, V: Field> Field for Vec<(K, V)> {
    fn to_value(&self) -> Option<Value<'_>> {
        let entries = self.iter().filter_map(|(key, value)| key.to_value().zip(value.to_value()));
        (!self.is_empty()).then(|| Value::Map(entries.collect()))
    }

    fn from_value(value: &Value<'_>, key: &'static str) -> Result<Self, ReadError> {
        let Value::Map(entries) = value else { return Err(ReadError::MetadataKey(key)) };
        entries
            .iter()
            .map(|(name, value)| Ok((K::from_value(name, key)?, V::from_value(value, key)?)))
            .collect()
    }
}

/// Declares a struct that is stored as a map. The key of field `x` is `.x`, unless the field ends in `= "key"`.
macro_rules! record {
    (@key $field:ident) => { concat!(".", stringify!($field)) };
    (@key $field:ident $key:literal) => { $key };
    ($(#[$meta:meta])* pub struct $name:ident {
        $($(#[$field_meta:meta])* pub $field:ident: $type:ty $(= $key:literal)?,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name {
            $($(#[$field_meta])* pub $field: $type,)*
        }

        impl $crate::metadata::Field for $name {
            fn to_value(&self) -> Option<$crate::metadata::Value<'_>> {
                let mut entries = Vec::with_capacity([$(stringify!($field)),*].len());
                $(if let Some(value) = $crate::metadata::Field::to_value(&self.$field) {
                    entries.push(($crate::metadata::Value::from($crate::metadata::record!(@key $field $($key)?)), value));
                })*
                Some($crate::metadata::Value::Map(entries))
            }

            fn from_value(value: &$crate::metadata::Value<'_>, key: &'static str) -> Result<Self, $crate::ReadError> {
                if !matches!(value, $crate::metadata::Value::Map(_)) {
                    return Err($crate::ReadError::MetadataKey(key));
                }
                Ok(Self {
                    $($field: $crate::metadata::Field::from_entry(value, $crate::metadata::record!(@key $field $($key)?))?,)*
                })
            }
        }
    };
}
pub(crate) use record;

/// Declares an enum that is stored as one of a fixed set of strings.
macro_rules! keywords {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name {
            $($(#[$variant_meta])* $variant,)*
        }

        impl $name {
            /// The spelling in metadata.
            pub fn keyword(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }

            /// The inverse of [`Self::keyword`].
            pub fn from_keyword(text: &str) -> Option<Self> {
                match text {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }

        impl $crate::metadata::Field for $name {
            fn to_value(&self) -> Option<$crate::metadata::Value<'_>> {
                Some($crate::metadata::Value::from(self.keyword()))
            }

            fn from_value(value: &$crate::metadata::Value<'_>, key: &'static str) -> Result<Self, $crate::ReadError> {
                $crate::metadata::as_text(value).and_then(Self::from_keyword).ok_or($crate::ReadError::MetadataKey(key))
            }
        }
    };
}
pub(crate) use keywords;
