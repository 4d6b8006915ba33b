//! `HOST:PORT`. A wrong form is wrong usage, and a host that is not found is a failure.

use std::net::SocketAddr;
use std::str::FromStr;

use fdsync_smol::{Client, Session, Simulation, Token};
use serde::Deserialize;

use crate::Fallible;

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Address(String);

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let is_name_and_port = text.split_once(':').is_some_and(|(name, port)| {
            !name.is_empty() && !name.contains(['/', '[']) && port.parse::<u16>().is_ok()
        });
        if is_name_and_port || text.parse::<SocketAddr>().is_ok() {
            Ok(Self(text.into()))
        } else {
            Err("expected HOST:PORT with a port up to 65535, such as 127.0.0.1:7777 or [::1]:7777")
        }
    }
}

impl TryFrom<String> for Address {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl Address {
    pub(crate) fn resolve(&self) -> Fallible<SocketAddr> {
        Ok(fdsync_smol::resolve(&self.0).map_err(|error| format!("{:?}: {error}", self.0))?)
    }
}

/// Where a player finds its server.
#[derive(Clone)]
pub(crate) enum Endpoint {
    Udp(Address),
    WebSocket(String),
}

impl Endpoint {
    pub(crate) fn connect<S: Simulation<Assets: Default>>(
        &self,
        token: Token,
    ) -> Fallible<Session<S>>
    where
        Client<S>: Send,
    {
        Ok(match self {
            Self::Udp(address) => Session::builder().connect(address.resolve()?, token)?,
            Self::WebSocket(url) => Session::builder().connect_websocket(url, token)?,
        })
    }
}

impl FromStr for Endpoint {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().split_once("://") {
            None => text.parse().map(Self::Udp),
            Some(("ws" | "wss", _)) => Ok(Self::WebSocket(text.trim().into())),
            Some(_) => Err("expected HOST:PORT, or a URL that begins with ws:// or wss://"),
        }
    }
}
