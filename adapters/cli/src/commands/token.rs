//! `fdsync token`

use clap::value_parser;
use fdsync_smol::token_text;
use serde_json::json;

use crate::Fallible;
use crate::flags::{DAY_SECS, RoomFlags};
use crate::output::Output;

pub(super) const DEFAULT_TTL_SECS: u32 = 3600;

#[derive(clap::Args)]
pub(crate) struct Token {
    #[command(flatten)]
    room: RoomFlags,
    /// For how long it lets its holder in: 1 to 31536000, which is a year
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_TTL_SECS)]
    #[arg(value_parser = value_parser!(u32).range(1..=365 * DAY_SECS))]
    ttl: u32,
}

impl Token {
    pub(super) fn run(self, output: Output) -> Fallible {
        let text = token_text(&self.room.mint(self.ttl)?);
        output.print(&text, json!({ "token": text }))
    }
}
