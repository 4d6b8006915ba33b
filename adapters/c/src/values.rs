//! A C game's values, which are bytes.

use std::ffi::{CString, c_char, c_void};
use std::sync::Arc;

use fdsync_smol::Input;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::boundary::FdsyncBytes;
use crate::result::c_text;

/// Shared, so that a state which is saved twice costs nothing, and the world's is told by identity.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Bytes(pub(crate) Arc<[u8]>);

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(deserializer).map(Self::from)
    }
}

/// Split by what happens to each part when an input is missing, so that C supplies no more
/// functions.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Controls {
    pub(crate) held: Bytes,
    pub(crate) taps: u32,
}

impl Input for Controls {
    fn predict(&self) -> Self {
        Self { held: self.held.clone(), taps: 0 }
    }

    fn merge(&mut self, newer: Self) {
        *self = Self { taps: self.taps | newer.taps, ..newer };
    }
}

/// Keeps what C has pointers to.
#[derive(Default)]
pub(crate) struct Loan {
    text: CString,
    data: Option<Bytes>,
}

impl Loan {
    pub(crate) fn lend(&mut self, text: &str, data: Option<Bytes>) -> (*const c_char, FdsyncBytes) {
        *self = Self { text: c_text(text), data };
        (self.text.as_ptr(), FdsyncBytes::of(self.data.as_ref().map(|data| &*data.0)))
    }
}

/// Keeps an array of names that C has a pointer to.
#[derive(Default)]
pub(crate) struct NameLoan {
    names: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl NameLoan {
    pub(crate) fn lend(&mut self, names: Vec<CString>) -> &[*const c_char] {
        self.names = names;
        self.pointers = self.names.iter().map(|name| name.as_ptr()).collect();
        &self.pointers
    }
}

/// Calls a `save` of the program's, and again if it wants more room, up to `max` bytes. The error is
/// how many it wanted.
pub(crate) fn saved(
    buffer: &mut Vec<u8>,
    max: usize,
    save: impl Fn(*mut c_void, usize) -> usize,
) -> Result<Bytes, usize> {
    let mut len = save(buffer.as_mut_ptr().cast(), buffer.len());
    if (buffer.len() + 1..=max).contains(&len) {
        buffer.resize(len, 0);
        len = save(buffer.as_mut_ptr().cast(), buffer.len());
    }
    buffer.get(..len).map(Bytes::from).ok_or(len)
}
