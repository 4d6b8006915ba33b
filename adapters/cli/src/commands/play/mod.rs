//! `fdsync play`

mod entry;

use std::fmt;
use std::path::PathBuf;

use clap::value_parser;
use fdsync_smol::{Client, FrameId, Syncable};
use serde::Serialize;

use self::entry::EntryFlags;
use crate::Fallible;
use crate::desync_dir::DesyncDir;
use crate::games::{BuiltInGame, Frontend, GameSearch, with_frontend};
use crate::hash_log::{HashLog, NO_HASHES};
use crate::interrupt::Interrupt;
use crate::output::{Output, ratio};
use crate::player::{Player, Screen, ScreenFlags};

#[derive(clap::Args)]
#[command(override_usage = "fdsync play --server <ADDR#KEY> --user <NAME> \
    (--create | --code <CODE> | --quick) [OPTIONS]\n       \
    fdsync play --server <ADDR> \
    (--token <T> | --key-file <F> --room <NAME> --user <NAME>) [OPTIONS]\n       \
    fdsync play --host <ADDR> --key-file <F> --room <NAME> --user <NAME> [OPTIONS]")]
pub(crate) struct PlayArgs {
    #[command(flatten)]
    entry: EntryFlags,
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

/// What is opened before connecting, so that a wrong path is told at once.
struct Outputs {
    hash_log: HashLog,
    desync_dir: Option<DesyncDir>,
    screen: Screen,
    interrupt: Interrupt,
}

impl PlayArgs {
    pub(super) fn run(mut self, output: Output) -> Fallible {
        let (known, pass) = self.entry.pass()?;
        let needs_state = self.hash_log.is_some() || self.corrupt_at.is_some();
        let check =
            |game| if needs_state && game == BuiltInGame::Range { Err(NO_HASHES) } else { Ok(()) };
        known.map_or(Ok(()), check)?;
        let mut outputs = Outputs {
            hash_log: HashLog::create(self.hash_log.take())?,
            desync_dir: self.desync_dir.take().map(DesyncDir::create).transpose()?,
            screen: Screen::open(std::mem::take(&mut self.screen))?,
            interrupt: Interrupt::catch()?,
        };
        let mut search = GameSearch::new(known);
        loop {
            let game = search.next_game()?;
            with_frontend!(game, F => {
                let mut session = self.entry.start::<F>(&pass)?;
                if search.is_right(game, &mut session, &mut outputs.interrupt) {
                    check(game)?;
                    return self.play(Player::<F>::new(session, self.bot), outputs, output);
                }
            });
        }
    }

    fn play<F: Frontend>(
        &self,
        mut player: Player<F>,
        outputs: Outputs,
        output: Output,
    ) -> Fallible {
        let Outputs { mut hash_log, desync_dir, screen, mut interrupt } = outputs;
        let last = self.frames.map_or(FrameId::LAST, FrameId);
        // There is no need to linger: once `last` is confirmed here, the room has settled it, so
        // the others get it whether or not this player stays.
        let has_reached_last =
            |client: &Client<F::Game>| client.has_frame() && client.confirmed_frame() >= last;
        if let Some(frame) = self.corrupt_at {
            F::corrupt(&mut player.client(), FrameId(frame));
        }
        player.tells_code = self.entry.creates_room();
        if let Some(path) = &self.record {
            player.record(path)?;
        }
        player.play(screen, |client| {
            while let Some(frame) = client.poll_confirmed().filter(|frame| frame.id() <= last) {
                hash_log.add(&frame)?;
            }
            hash_log.flush()?;
            if let Some(folder) = &desync_dir {
                F::collect_desync(client, folder, &own_name(client));
            }
            Ok(has_reached_last(client) || interrupt.has_come())
        })?;

        let direct_peers = player.most_direct_peers();
        let summary = PlaySummary::of(&player.client(), last, direct_peers);
        output.print(&summary, &summary)?;
        if self.frames.is_some() && !has_reached_last(&player.client()) {
            return Err(format!("stopped before frame {last} was confirmed").into());
        }
        Ok(())
    }
}

/// A token is sealed, so the name comes from the room, which lists only its players.
fn own_name<S: Syncable>(client: &Client<S>) -> String {
    let own = client.players().find(|player| client.seats().contains(player.seat));
    own.map_or("spectator", |player| player.name).into()
}

#[derive(Serialize)]
struct PlaySummary {
    frames: FrameId,
    rollbacks: u64,
    stalled_share: f64,
    reconnects: u32,
    takeovers: u32,
    direct_peers: usize,
    desyncs: u32,
    heals: u32,
    first_desync_frame: Option<FrameId>,
}

impl PlaySummary {
    fn of<S: Syncable>(client: &Client<S>, last: FrameId, direct_peers: usize) -> Self {
        let stats = client.stats();
        Self {
            frames: client.confirmed_frame().min(last),
            rollbacks: stats.rollbacks,
            stalled_share: ratio(stats.stalled_ticks, stats.ticks),
            reconnects: stats.reconnects,
            takeovers: stats.takeovers,
            direct_peers,
            desyncs: stats.desyncs,
            heals: stats.restores,
            first_desync_frame: stats.first_desync_frame,
        }
    }
}

impl fmt::Display for PlaySummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { frames, rollbacks, reconnects, desyncs, heals, .. } = self;
        let stalled = self.stalled_share * 100.0;
        write!(f, "frames {frames}, rollbacks {rollbacks}, stalled {stalled:.1}%, ")?;
        write!(f, "reconnects {reconnects}, heals {heals}, desyncs {desyncs}")?;
        self.first_desync_frame.map_or(Ok(()), |frame| write!(f, " (first at frame {frame})"))?;
        match self.direct_peers {
            0 => Ok(()),
            count => write!(f, ", direct peers {count}"),
        }
    }
}
