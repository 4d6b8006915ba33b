//! `HOST:PORT`, or a WebSocket's URL.

use std::str::FromStr;

use clap::builder::ValueParserFactory;
use fdsync_smol::{Client, Grant, Key, Session, SessionBuilder, Syncable, Token, mint_token};

use super::address::{HostPort, RedactingParser};
use crate::Fallible;

/// Where a player finds its server.
#[derive(Clone)]
pub(crate) enum Endpoint {
    Udp(HostPort),
    WebSocket(String),
}

/// What gets a player in.
pub(crate) enum Pass {
    Token(Token),
    Key(Key, Grant),
}

impl Endpoint {
    pub(crate) fn connect<S: Syncable>(
        &self,
        builder: SessionBuilder<S>,
        pass: &Pass,
    ) -> Fallible<Session<S>>
    where
        Client<S>: Send,
    {
        let (address, session) = match (self, pass) {
            (Self::Udp(at), Pass::Token(token)) => (at, builder.connect(&at.0, token.clone())),
            (Self::Udp(at), Pass::Key(key, grant)) => {
                (at, builder.connect_with_key(&at.0, key, grant))
            }
            (Self::WebSocket(url), Pass::Token(token)) => {
                return Ok(builder.connect_websocket(url, token.clone())?);
            }
            (Self::WebSocket(url), Pass::Key(key, grant)) => {
                return Ok(builder.connect_websocket(url, mint_token(key, grant)?)?);
            }
        };
        Ok(session.map_err(|error| format!("{:?}: {error}", address.0))?)
    }
}

impl FromStr for Endpoint {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().to_ascii_lowercase().split_once("://") {
            None => text.parse().map(Self::Udp),
            Some(("ws" | "wss", _)) => Ok(Self::WebSocket(text.trim().into())),
            Some(_) => Err("expected HOST:PORT, or a URL that begins with ws:// or wss://".into()),
        }
    }
}

impl ValueParserFactory for Endpoint {
    type Parser = RedactingParser<Self>;

    fn value_parser() -> Self::Parser {
        RedactingParser(Self::from_str)
    }
}
