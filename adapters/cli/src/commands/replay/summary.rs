//! What `replay info`, `verify` and `play` print.

use std::collections::BTreeMap;
use std::fmt;

use fdsync_smol::{FrameId, Heap, Name, Replay, ReplayFile, ReplayInfo, ReplayReader, Rollback};
use serde::Serialize;

use crate::games::BuiltInGame;
use crate::playback::describe;

#[derive(Serialize)]
pub(super) struct ReplaySummary {
    /// An old file has only the fingerprint, which tells only a game of ours.
    game: Option<String>,
    fingerprint: String,
    format_version: u8,
    complete: bool,
    /// The byte from which it cannot be read.
    damaged_at: Option<u64>,
    #[serde(skip)]
    flaw: Option<&'static str>,
    first_frame: FrameId,
    /// The last frame, as with `play`.
    frames: FrameId,
    rate: u8,
    players: BTreeMap<u8, Name>,
    hashes: u64,
    snapshots: u64,
    #[serde(flatten)]
    simulated: Option<SimulatedSummary>,
    #[serde(flatten)]
    decoded: Option<Decoded>,
}

#[derive(Serialize)]
struct Decoded {
    updates: u64,
    reached_frame: FrameId,
}

#[derive(Serialize)]
struct SimulatedSummary {
    hashes_checked: u64,
    reached_frame: FrameId,
    last_hash: String,
}

impl ReplaySummary {
    pub(super) fn of_file(info: ReplayInfo, reader: &ReplayReader<ReplayFile, Heap>) -> Self {
        let built_in = || BuiltInGame::of_replay(reader).map(BuiltInGame::name_and_version);
        Self {
            game: reader.game_name().map(Into::into).or_else(built_in),
            fingerprint: format!("{:016x}", info.fingerprint),
            format_version: info.format_version,
            complete: info.is_complete,
            damaged_at: info.damage.map(|damage| damage.offset),
            flaw: info.damage.map(describe),
            first_frame: info.first_frame,
            frames: info.last_frame,
            rate: reader.settings().rate(),
            players: reader.players().map(|(seat, user)| (seat.0, user.clone())).collect(),
            hashes: info.hashes,
            snapshots: info.snapshots,
            simulated: None,
            decoded: None,
        }
    }

    /// For state sync, of which so many updates have been played.
    pub(super) fn with_updates(self, updates: u64, reached_frame: FrameId) -> Self {
        Self { decoded: Some(Decoded { updates, reached_frame }), ..self }
    }

    pub(super) fn of_playback<S: Rollback>(replay: &mut Replay<S>) -> Self {
        let simulated = replay.frame().map(|frame| SimulatedSummary {
            hashes_checked: replay.hashes_checked(),
            reached_frame: frame.id(),
            last_hash: format!("{:016x}", frame.hash()),
        });
        Self { simulated, ..Self::of_file(*replay.info(), replay.reader()) }
    }
}

impl fmt::Display for ReplaySummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { fingerprint, format_version, first_frame, frames, rate, hashes, .. } = self;
        let seconds = f64::from(frames.0.saturating_sub(first_frame.0)) / f64::from(*rate);
        let state = if self.complete { "complete" } else { "incomplete" };
        writeln!(f, "game     {} ({fingerprint})", self.game.as_deref().unwrap_or("unknown"))?;
        writeln!(f, "frames   {first_frame} to {frames}, {seconds:.1} s at {rate} Hz, {state}")?;
        if let Some((flaw, offset)) = self.flaw.zip(self.damaged_at) {
            writeln!(f, "file     {flaw} from byte {offset} on")?;
        }
        for (seat, user) in &self.players {
            writeln!(f, "seat {seat:<3} {user:?}")?;
        }
        write!(
            f,
            "format   {format_version}, with {hashes} hashes and {} snapshots",
            self.snapshots
        )?;
        if let Some(Decoded { updates, reached_frame }) = &self.decoded {
            write!(f, "\ndecoded  {updates} updates, up to frame {reached_frame}")?;
        }
        let Some(SimulatedSummary { hashes_checked, reached_frame, last_hash }) = &self.simulated
        else {
            return Ok(());
        };
        write!(f, "\nchecked  {hashes_checked} hashes match; frame {reached_frame} has {last_hash}")
    }
}
