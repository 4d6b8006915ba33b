//! One module for each command, with its flags.

mod demo;
mod diff;
mod key;
mod lab;
mod load;
mod play;
mod proxy;
mod replay;
mod serve;
mod token;

use clap::Subcommand;

use crate::Fallible;
use crate::output::Output;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Play against bots through a bad link: 80 ms round trip, 10 ms jitter, 5% loss by default
    Demo(demo::Demo),
    /// Write a new secret key, readable by its owner only
    Key(key::Key),
    /// Print a connect token
    Token(token::Token),
    /// Host rooms
    Serve(Box<serve::Serve>),
    /// Join a room and ready up
    Play(play::Play),
    /// Run a workload on virtual time, over its own link unless flags change that
    Lab(lab::Lab),
    /// Put a bad network in front of any UDP server
    Proxy(proxy::Proxy),
    /// Describe, verify, show or export a recording
    #[command(subcommand)]
    Replay(replay::Replay),
    /// Find where two hash logs, or two desync reports, differ
    Diff(diff::Diff),
    /// Drive a server with rooms of eight players at 20 Hz, and measure how many ticks come late
    Load(load::Load),
}

impl Command {
    pub(crate) fn run(self, output: Output) -> Fallible {
        match self {
            Self::Demo(command) => command.run(output),
            Self::Key(command) => command.run(output),
            Self::Token(command) => command.run(output),
            Self::Serve(command) => command.run(output),
            Self::Play(command) => command.run(output),
            Self::Lab(command) => command.run(output),
            Self::Proxy(command) => command.run(output),
            Self::Replay(command) => command.run(output),
            Self::Diff(command) => command.run(output),
            Self::Load(command) => command.run(output),
        }
    }
}

fn expect_agreement(hash_agreement: f64) -> Fallible {
    if hash_agreement < 1.0 {
        Err("the clients did not agree on every frame".into())
    } else {
        Ok(())
    }
}
