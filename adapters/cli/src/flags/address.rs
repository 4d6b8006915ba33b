//! `HOST:PORT`. A wrong form is wrong usage, and a host that is not found is a failure.

use std::ffi::OsStr;
use std::net::SocketAddr;
use std::str::FromStr;

use clap::builder::{TypedValueParser, ValueParserFactory};
use clap::error::{ContextKind, ContextValue};
use clap::{Arg, Command};
use fdsync_smol::{Error, ToAddresses, redact_url};
use serde::Deserialize;

use crate::Fallible;

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct HostPort(pub(super) String);

impl FromStr for HostPort {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_addresses() {
            Ok(_) => Ok(Self(text.trim().into())),
            Err(Error::Address(cause)) => Err(cause.to_string()),
            Err(error) => Err(error.to_string()),
        }
    }
}

impl TryFrom<String> for HostPort {
    type Error = String;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl std::fmt::Display for HostPort {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.0)
    }
}

impl HostPort {
    pub(crate) fn resolve(&self) -> Fallible<SocketAddr> {
        Ok(fdsync_smol::resolve(&self.0).map_err(|error| format!("{:?}: {error}", self.0))?)
    }
}

impl ValueParserFactory for HostPort {
    type Parser = RedactingParser<Self>;

    fn value_parser() -> Self::Parser {
        RedactingParser(Self::from_str)
    }
}

/// clap quotes a wrong value, and a URL may hold a password.
#[derive(Clone)]
pub(crate) struct RedactingParser<T>(pub(super) fn(&str) -> Result<T, String>);

impl<T: Clone + Send + Sync + 'static> TypedValueParser for RedactingParser<T> {
    type Value = T;

    fn parse_ref(
        &self,
        command: &Command,
        flag: Option<&Arg>,
        value: &OsStr,
    ) -> Result<T, clap::Error> {
        self.0.parse_ref(command, flag, value).map_err(|mut error| {
            let shown = redact_url(&value.to_string_lossy());
            error.insert(ContextKind::InvalidValue, ContextValue::String(shown));
            error
        })
    }
}
