//! `HOST:PORT` or a WebSocket's URL, with the key of its lobby service or without.

use std::str::FromStr;

use clap::builder::ValueParserFactory;
use fdsync_core::lobby::split_address;
use fdsync_smol::{
    Client, Grant, Key, Name, RoomSettings, Session, SessionBuilder, Syncable, Token, mint_token,
};

use super::address::{HostPort, RedactingParser};
use crate::Fallible;

/// Where a player finds its server.
#[derive(Clone)]
pub(crate) struct Endpoint {
    carrier: Carrier,
    /// As it was given, with any key.
    text: String,
}

#[derive(Clone)]
enum Carrier {
    Udp(HostPort),
    WebSocket(String),
}

/// What gets a player in.
pub(crate) enum Pass {
    Token(Token),
    Key(Key, Grant),
    Guest(Name, GuestWish),
}

pub(crate) enum GuestWish {
    Create(RoomSettings),
    Host(RoomSettings),
    Quick(RoomSettings),
    Join(String),
    Watch(String),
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
        let (address, session) = match (&self.carrier, pass) {
            (_, Pass::Guest(name, wish)) => {
                let (server, name) = (self.text.as_str(), name.as_str());
                return Ok(match *wish {
                    GuestWish::Create(settings) => builder.create_room(server, name, settings),
                    GuestWish::Host(settings) => {
                        builder.with_migration(true).host_room(server, name, settings)
                    }
                    GuestWish::Quick(settings) => builder.quick_match(server, name, settings),
                    GuestWish::Join(ref code) => builder.join_room(server, name, code),
                    GuestWish::Watch(ref code) => builder.watch_room(server, name, code),
                }?);
            }
            (Carrier::Udp(at), Pass::Token(token)) => (at, builder.connect(&at.0, token.clone())),
            (Carrier::Udp(at), Pass::Key(key, grant)) => {
                (at, builder.connect_with_key(&at.0, key, grant))
            }
            (Carrier::WebSocket(url), Pass::Token(token)) => {
                return Ok(builder.connect_websocket(url, token.clone())?);
            }
            (Carrier::WebSocket(url), Pass::Key(key, grant)) => {
                return Ok(builder.connect_websocket(url, mint_token(key, grant)?)?);
            }
        };
        Ok(session.map_err(|error| format!("{:?}: {error}", address.0))?)
    }
}

impl FromStr for Endpoint {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let address = match text.contains('#') {
            true => split_address(text).map_err(|error| error.to_string())?.0,
            false => text.trim(),
        };
        let carrier = match address.to_ascii_lowercase().split_once("://") {
            None => Carrier::Udp(address.parse()?),
            Some(("ws" | "wss", _)) => Carrier::WebSocket(address.into()),
            Some(_) => {
                return Err("expected HOST:PORT, or a URL that begins with ws:// or wss://".into());
            }
        };
        Ok(Self { carrier, text: text.into() })
    }
}

impl ValueParserFactory for Endpoint {
    type Parser = RedactingParser<Self>;

    fn value_parser() -> Self::Parser {
        RedactingParser(Self::from_str)
    }
}
