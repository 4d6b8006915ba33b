//! `fdsync play`

use std::fmt;
use std::path::PathBuf;

use clap::value_parser;
use fdsync_games::arena::{Arena, Bot};
use fdsync_smol::{Client, FrameId, Session, parse_token};
use serde::Serialize;

use super::token::DEFAULT_TTL_SECS;
use crate::Fallible;
use crate::desync_dir::DesyncDir;
use crate::flags::{Endpoint, RoomFlags};
use crate::hash_log::HashLog;
use crate::interrupt::Interrupt;
use crate::output::{Output, ratio};
use crate::player::{Player, Screen, ScreenFlags};

#[derive(clap::Args)]
#[command(override_usage = "fdsync play --server <ADDR> \
    (--token <T> | --key-file <F> --room <NAME> --user <NAME>) [OPTIONS]")]
pub(crate) struct Play {
    /// The server, as HOST:PORT or as a ws:// or wss:// URL
    #[arg(long, value_name = "ADDR")]
    server: Endpoint,
    /// A token from `fdsync token`, in place of --key-file and the room's flags
    #[arg(long, value_name = "T", conflicts_with = "RoomFlags")]
    token: Option<String>,
    #[command(flatten)]
    room: Option<RoomFlags>,
    /// Let a bot play. Its seed is from 0 to 2^64 - 1
    #[arg(long, value_name = "SEED")]
    bot: Option<u64>,
    /// Exit once this frame is confirmed: 0 to 4000000000
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..=4_000_000_000))]
    frames: Option<u32>,
    /// Write each confirmed frame's number and hash
    #[arg(long, value_name = "F")]
    hash_log: Option<PathBuf>,
    /// Record the match. If F exists, and for later matches, the name gets a number
    #[arg(long, value_name = "F")]
    record: Option<PathBuf>,
    /// Write a report on each desync into this folder
    #[arg(long, value_name = "D")]
    desync_dir: Option<PathBuf>,
    /// Flip one bit of the state at this frame, to rehearse a desync: 1 to 4000000000
    #[arg(long, value_name = "FRAME", value_parser = value_parser!(u32).range(1..=4_000_000_000))]
    corrupt_at: Option<u32>,
    #[command(flatten)]
    screen: ScreenFlags,
}

impl Play {
    pub(super) fn run(self, output: Output) -> Fallible {
        let token = match self.room {
            Some(room) => room.mint(DEFAULT_TTL_SECS)?,
            None => parse_token(&self.token.unwrap_or_default())?,
        };
        let last = self.frames.map_or(FrameId::LAST, FrameId);
        let mut hash_log = HashLog::create(self.hash_log)?;
        let desync_dir = self.desync_dir.map(DesyncDir::create).transpose()?;
        let (screen, mut interrupt) = (Screen::open(self.screen)?, Interrupt::catch()?);
        let has_reached_last = |client: &Client<Arena>| {
            client.confirmed_state().is_some() && client.confirmed_frame() >= last
        };

        // There is no need to linger: once `last` is confirmed here, the room has settled it, so
        // the others get it whether or not this player stays.
        let bot = self.bot.map(Bot::new);
        let mut player = match self.server {
            Endpoint::Udp(address) => Player::join(address.resolve()?, token, bot)?,
            Endpoint::WebSocket(url) => {
                Player::new(Session::builder().connect_websocket(&url, token)?, bot)
            }
        };
        if let Some(frame) = self.corrupt_at {
            player.client().rehearse_desync(FrameId(frame), Arena::flip_a_bit);
        }
        if let Some(path) = self.record {
            player.record(&path)?;
        }
        player.play(screen, |client| {
            while let Some(frame) = client.poll_confirmed().filter(|frame| frame.id() <= last) {
                hash_log.add(&frame)?;
            }
            hash_log.flush()?;
            if let Some(folder) = &desync_dir {
                folder.collect(client, &own_name(client));
            }
            Ok(has_reached_last(client) || interrupt.has_come())
        })?;

        let summary = Summary::of(&player.client(), last);
        output.print(&summary, &summary)?;
        if self.frames.is_some() && !has_reached_last(&player.client()) {
            return Err(format!("stopped before frame {last} was confirmed").into());
        }
        Ok(())
    }
}

/// A token is sealed, so the name comes from the room, which lists only its players.
fn own_name(client: &Client<Arena>) -> String {
    let own = client.players().find(|player| client.seats().contains(player.seat));
    own.map_or("spectator", |player| player.user.as_str()).into()
}

#[derive(Serialize)]
struct Summary {
    frames: FrameId,
    rollbacks: u64,
    stalled_share: f64,
    reconnects: u32,
    desyncs: u32,
    heals: u32,
    first_desync_frame: Option<FrameId>,
}

impl Summary {
    fn of(client: &Client<Arena>, last: FrameId) -> Self {
        let stats = client.stats();
        Self {
            frames: client.confirmed_frame().min(last),
            rollbacks: stats.rollbacks,
            stalled_share: ratio(stats.stalled_ticks, stats.ticks),
            reconnects: stats.reconnects,
            desyncs: stats.desyncs,
            heals: stats.restores,
            first_desync_frame: stats.first_desync_frame,
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { frames, rollbacks, reconnects, desyncs, heals, .. } = self;
        let stalled = self.stalled_share * 100.0;
        write!(f, "frames {frames}, rollbacks {rollbacks}, stalled {stalled:.1}%, ")?;
        write!(f, "reconnects {reconnects}, heals {heals}, desyncs {desyncs}")?;
        self.first_desync_frame.map_or(Ok(()), |frame| write!(f, " (first at frame {frame})"))
    }
}
