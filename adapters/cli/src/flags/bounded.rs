//! A whole number within limits, which reads the same from a flag and from a file.

use std::fmt;
use std::str::FromStr;

use serde::de::{self, Deserialize, Deserializer, Unexpected, Visitor};

#[derive(Clone, Copy)]
pub(crate) struct Bounded<const MIN: u32, const MAX: u32>(pub(crate) u32);

impl<const MIN: u32, const MAX: u32> Bounded<MIN, MAX> {
    fn new(value: i64) -> Option<Self> {
        value.try_into().ok().filter(|value| (MIN..=MAX).contains(value)).map(Self)
    }
}

impl<const MIN: u32, const MAX: u32> FromStr for Bounded<MIN, MAX> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let expected = || format!("expected {}", &Self(MIN) as &dyn de::Expected);
        text.parse().ok().and_then(Self::new).ok_or_else(expected)
    }
}

impl<'de, const MIN: u32, const MAX: u32> Deserialize<'de> for Bounded<MIN, MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_i64(Self(MIN))
    }
}

impl<const MIN: u32, const MAX: u32> Visitor<'_> for Bounded<MIN, MAX> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a whole number from {MIN} to {MAX}")
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Self, E> {
        Self::new(value).ok_or_else(|| E::invalid_value(Unexpected::Signed(value), &self))
    }
}

/// `config`, changed by `with` if there is a value.
pub(crate) fn set<C, const MIN: u32, const MAX: u32>(
    config: C,
    value: Option<Bounded<MIN, MAX>>,
    with: impl FnOnce(C, u32) -> C,
) -> C {
    match value {
        Some(Bounded(value)) => with(config, value),
        None => config,
    }
}
