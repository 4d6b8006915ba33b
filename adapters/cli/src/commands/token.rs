//! `fdsync token`

use std::time::SystemTime;

use clap::{ArgGroup, ValueEnum, value_parser};
use fdsync_smol::{Grant, Pacing, RoomSettings, Seat, token_text};
use serde_json::json;

use crate::Fallible;
use crate::flags::{Bounded, DAY_SECS, RoomFlags, set};
use crate::output::Output;

#[derive(clap::Args)]
pub(crate) struct TokenArgs {
    #[command(flatten)]
    room: RoomFlags,
    /// For how long it lets its holder in: 1 to 31536000, which is a year
    #[arg(long, value_name = "SECONDS", default_value_t = 3600)]
    #[arg(value_parser = value_parser!(u32).range(1..=365 * DAY_SECS))]
    ttl: u32,
    /// Let its holder in for as long as the key is valid
    #[arg(long, conflicts_with = "ttl")]
    no_expiry: bool,
    /// Take this seat, counted from 0, and for more local players those after it: 0 to 31
    #[arg(long, value_name = "N", conflicts_with_all = ["spectate", "store_only"])]
    seat: Option<Bounded<0, 31>>,
    /// Take seats for so many players who share one client: 1 to 8 [default: 1]
    #[arg(long, value_name = "N", conflicts_with_all = ["spectate", "store_only"])]
    local_players: Option<Bounded<1, 8>>,
    /// Let its holder take seats for more local players later
    #[arg(long, conflicts_with_all = ["spectate", "store_only"])]
    add_players: bool,
    /// Make its holder the room's owner, who can start now, kick and lock
    #[arg(long, conflicts_with = "spectate")]
    owner: bool,
    #[command(flatten)]
    own_game: OwnGame,
}

/// Each flag is a method of [`RoomSettings`], and has its default.
#[derive(clap::Args)]
#[command(next_help_heading = "The room of a game or an app of your own")]
#[command(group = ArgGroup::new("setting").multiple(true).requires("own_game")
    .conflicts_with_all(["game", "players", "store_only"]))]
#[command(group = ArgGroup::new("own_room").conflicts_with_all(["game", "players"]))]
#[command(group = ArgGroup::new("store").multiple(true).requires("own_room")
    .conflicts_with_all(["game", "players"]))]
struct OwnGame {
    /// Open a room of so many seats, with the library's defaults and the flags below: 1 to 32
    #[arg(long, value_name = "SEATS", group = "own_room")]
    own_game: Option<Bounded<1, 32>>,
    /// Open a room with a store of --store-kib, and no seats or matches
    #[arg(long, group = "own_room", requires = "store_kib")]
    store_only: bool,
    /// How many may write in a store-only room at a time: 1 to 256 [default: 256]
    #[arg(long, value_name = "N", group = "store", conflicts_with = "own_game")]
    writers: Option<Bounded<1, 256>>,
    /// Logic frames a second: 10 to 120 [default: 60]
    #[arg(long, value_name = "N", group = "setting")]
    rate: Option<Bounded<10, 120>>,
    /// When an input is declared missing [default: wait]
    #[arg(long, group = "setting")]
    pacing: Option<PacingName>,
    /// With --pacing turns: hold every seat, and store the moves, until the match is over
    #[arg(long, group = "setting", conflicts_with = "transient_store")]
    endless_hold: bool,
    /// Start with so many players, and let others join the match: 1 to the seats
    #[arg(long, value_name = "N", group = "setting")]
    late_join: Option<Bounded<1, 32>>,
    /// Put out a player who does nothing for so long: 1 to 600, rounded up to tens [default: never]
    #[arg(long, value_name = "SECONDS", group = "setting")]
    idle_seconds: Option<Bounded<1, 600>>,
    /// The most input and commands for each seat and frame: 16 to 1024 [default: 256]
    #[arg(long, value_name = "BYTES", group = "setting")]
    input_budget: Option<Bounded<16, 1024>>,
    /// The longest command: 0 to 16384 [default: 16384]
    #[arg(long, value_name = "BYTES", group = "setting")]
    max_command: Option<Bounded<0, 16_384>>,
    /// Give the room a store of this size: 1 to 65536
    #[arg(long, value_name = "KIB", group = "store")]
    store_kib: Option<Bounded<1, 65_536>>,
    /// Never store it, so that it ends with its room
    #[arg(long, group = "store", requires = "store_kib")]
    transient_store: bool,
    /// The longest value in the store: 16 to 16384 [default: 256]
    #[arg(long, value_name = "BYTES", group = "store")]
    max_value: Option<Bounded<16, 16_384>>,
}

#[derive(Clone, Copy, ValueEnum)]
enum PacingName {
    /// After waiting for up to 500 ms, while the seat's budget of waiting lasts
    Wait,
    /// After waiting for 500 ms, however often
    WaitForAll,
    /// As soon as its frame is due
    Optimistic,
    /// Never: a frame is played once everyone has moved
    Turns,
}

impl OwnGame {
    fn settings(&self) -> Option<RoomSettings> {
        let seats = if self.store_only { 0 } else { self.own_game?.0 as u8 };
        let mut room = RoomSettings::new(seats).with_pacing(match self.pacing {
            None | Some(PacingName::Wait) => Pacing::default(),
            Some(PacingName::WaitForAll) => Pacing::WaitForAll { timeout_ms: 500 },
            Some(PacingName::Optimistic) => Pacing::Optimistic,
            Some(PacingName::Turns) => Pacing::Turns,
        });
        if self.endless_hold {
            room = room.with_endless_hold();
        }
        room = set(room, self.rate, |it, hertz| it.with_rate(hertz as u8));
        room = set(room, self.late_join, |it, count| it.with_late_join(count as u8));
        room = set(room, self.idle_seconds, |it, secs| it.with_idle_secs(secs as u16));
        room = set(room, self.input_budget, |it, bytes| it.with_input_budget(bytes as u16));
        room = set(room, self.max_command, |it, bytes| it.with_max_command(bytes as u16));
        room = set(room, self.store_kib, |it, kib| {
            if self.transient_store {
                it.with_transient_store(kib << 10)
            } else {
                it.with_store(kib << 10)
            }
        });
        // 256 becomes 0, which stands for it.
        room = set(room, self.writers, |it, count| it.with_writers(count as u8));
        Some(set(room, self.max_value, |it, bytes| it.with_max_value(bytes as u16)))
    }
}

impl TokenArgs {
    pub(super) fn run(self, output: Output) -> Fallible {
        let text = token_text(&self.room.mint(&self.grant()?)?);
        output.print(&text, json!({ "token": text }))
    }

    fn grant(&self) -> Fallible<Grant> {
        let mut grant = self.room.grant(self.own_game.settings())?;
        grant = if self.owner { grant.owning() } else { grant };
        grant = if self.add_players { grant.adding_players() } else { grant };
        grant = set(grant, self.local_players, |it, count| it.with_local_players(count as u8));
        grant = set(grant, self.seat, |it, seat| it.with_seat(Seat(seat as u8)));
        let expiry = SystemTime::UNIX_EPOCH.elapsed()?.as_secs() + u64::from(self.ttl);
        Ok(if self.no_expiry { grant.without_expiry() } else { grant.with_expiry(expiry) })
    }
}
