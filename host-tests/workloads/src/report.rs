//! A trial's figures.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::targets::{Figure, figures};
use crate::{Shooting, Workload};

/// What a [`Trial`](crate::Trial) measured. It displays as a table with the targets.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Report {
    /// What ran.
    pub workload: Workload,
    /// With which seed.
    pub seed: u64,
    /// For how many virtual seconds.
    pub seconds: u32,
    /// Whether the link was the workload's own, for which its targets are set.
    pub is_standard_link: bool,
    /// Whether the room had a referee.
    pub has_referee: bool,
    /// The last frame that every player had confirmed by then.
    pub frames: u32,
    /// That frame's hash, which covers all before it, or in `fields` the store's. It is serialized
    /// as 16 hex digits.
    #[serde(serialize_with = "as_hex")]
    pub last_hash: u64,
    /// The share of compared frames on which all clients' hashes agreed, from 0 to 1. In
    /// `fields`, the share of clients whose store ends with the room's hash. In `range`, the share
    /// of the entities that clients held which were as the server had published them.
    pub hash_agreement: f64,
    /// Bytes a second that a player sent and received, with 28 of IP and UDP for each datagram.
    pub wire_bytes_per_s: f64,
    /// The share of ticks on which a client could not advance, and of the rest the share of the
    /// time by which the room fell behind the clock. From 0 to 1.
    pub stalled_share: f64,
    /// The share of inputs that the room declared missing.
    pub stand_in_share: f64,
    /// Frames simulated again, per rollback.
    pub rollback_depth_mean: f64,
    /// The same, per confirmed frame.
    pub resimulated_per_frame: f64,
    /// Connections that the room dropped or that clients gave up on, whichever are more.
    pub disconnects: u64,
    /// Times that the room found a client's state to differ.
    pub desyncs: u64,
    /// Players who had not reached the end of the run 30 s after it.
    pub stuck_players: usize,
    /// What became of the commands, in a workload that has them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commands: Option<Commands>,
    /// In `stream`, the time within which 99% of the commands were at the room and in order.
    /// Nothing if fewer than that arrived.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency_ms_p99: Option<f64>,
    /// In `rts`, what the restart cost. Its fields are serialized among the report's own.
    #[serde(flatten)]
    pub rejoin: Option<Rejoin>,
    /// In `soak`, how long clients took to get back. Likewise.
    #[serde(flatten)]
    pub reconnects: Option<Reconnects>,
    /// In `soak` and `fields`, what became of the store. Likewise.
    #[serde(flatten)]
    pub store: Option<Stored>,
    /// In `soak`, how its writers got in each other's way. Likewise.
    #[serde(flatten)]
    pub contention: Option<Contention>,
    /// In `fields`, what the store cost. Likewise.
    #[serde(flatten)]
    pub field_costs: Option<FieldCosts>,
    /// In `range`, what each feature of state sync does. Likewise.
    #[serde(flatten)]
    pub shooting: Option<Shooting>,
    /// In `takeover`, what the crashes cost. Likewise.
    #[serde(flatten)]
    pub takeovers: Option<Takeovers>,
}

/// What it cost to kill a match's server.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Takeovers {
    /// How many times it was killed.
    pub takeovers: usize,
    /// The median time from its successor's start until every player played again. Nothing
    /// if it falls among those that took over 30 s.
    pub takeover_ms_p50: Option<f64>,
    /// The 95th percentile, likewise.
    pub takeover_ms_p95: Option<f64>,
    /// The same until every player had confirmed a frame that the successor had settled.
    pub first_frame_ms_p95: Option<f64>,
    /// Confirmed frames that were undone, or that two clients differ on.
    pub changed_frames: u64,
    /// Commits that their writers had been told were committed, and that the disk lacked at a crash.
    pub lost_commits: u64,
}

/// What became of a trial's store, once the last writes had time to arrive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Stored {
    /// How many objects it holds.
    pub objects: usize,
    /// Whether every client's copy has the hash of the room's.
    pub store_converged: bool,
    /// How many writes to fields were committed.
    pub writes: u64,
}

/// What writers of one store were told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Contention {
    /// Writes that lost to another.
    pub overruled_writes: u64,
    /// Commits that were refused, at once or by the room.
    pub refused_commits: u64,
}

/// What a store takes on the wire and in memory.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct FieldCosts {
    /// The greater of the next two.
    pub bytes_per_update: f64,
    /// All that the writer sent, with the headers of IP and UDP, for each write.
    pub bytes_per_update_up: f64,
    /// All that the reader received, likewise.
    pub bytes_per_update_down: f64,
    /// The memory of a whole client, with its copy of the store.
    pub client_bytes: usize,
    /// That of the whole room.
    pub room_bytes: usize,
    /// That of the room without what each of the two members adds to it.
    pub room_replica_bytes: usize,
}

/// What it cost to restart a client of a large match.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Rejoin {
    /// From the restart until the client played the live frame. Nothing if it did not within 30 s.
    pub rejoin_ms: Option<f64>,
    /// The size of the serialized state at the restart.
    pub state_bytes: usize,
    /// The ticks of the whole run on which the worst off of the others could not advance, as time.
    pub others_stall_ms: f64,
}

/// How long clients took to play the live frame again, from a link's return or a restart.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Reconnects {
    /// How many got back within 30 s.
    pub reconnects: usize,
    /// How many did not.
    pub failed_reconnects: usize,
    /// The median of all. Nothing if it falls among those that failed.
    pub reconnect_ms_p50: Option<f64>,
    /// The 95th percentile, likewise.
    pub reconnect_ms_p95: Option<f64>,
    /// Those after a lost link alone.
    pub outages: Timings,
    /// Those after a restart alone.
    pub restarts: Timings,
}

/// One kind of [`Reconnects`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Timings {
    /// How many there were, failed ones included.
    pub count: usize,
    /// The median. Nothing if it falls among those that failed.
    pub ms_p50: Option<f64>,
    /// The 95th percentile, likewise.
    pub ms_p95: Option<f64>,
}

/// What became of a trial's commands, once the last had time to land.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Commands {
    /// How many the players gave.
    pub sent: u64,
    /// How many are in their senders' confirmed states.
    pub landed: u64,
    /// How many were on their way when their sender was restarted, and were lost with its memory.
    pub lost_in_restart: u64,
    /// How many their clients refused, having no space for them. They are not among those sent.
    pub refused: u64,
    /// Whether every client's confirmed state has each of the rest once, in the order given.
    pub exactly_once_in_order: bool,
}

fn as_hex<S: Serializer>(hash: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{hash:016x}"))
}

impl Report {
    /// The names of the figures that miss their targets. Over another link than the workload's,
    /// only those that can be [`failures`](Self::failures) have targets.
    pub fn missed_targets(&self) -> Vec<&'static str> {
        figures(self).iter().filter(|figure| figure.is_missed()).map(|figure| figure.name).collect()
    }

    /// Those of the missed targets that no link and no length excuses: copies that differ, a
    /// command that was lost, and a player who got stuck or never got back.
    pub fn failures(&self) -> Vec<&'static str> {
        Self { is_standard_link: false, ..self.clone() }.missed_targets()
    }

    pub(crate) fn heading(&self) -> String {
        let Self { workload, seed, seconds, frames, last_hash, .. } = self;
        let referee = if self.has_referee { " with a referee" } else { "" };
        let frames =
            if *workload == Workload::Fields { "".into() } else { format!("{frames} frames in ") };
        format!("{workload}{referee}, seed {seed}: {frames}{seconds} s, last hash {last_hash:016x}")
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.heading())?;
        for figure @ Figure { name, shown, target } in &figures(self) {
            write!(f, "\n  {name:<22}{shown:>14}")?;
            if let Some(target) = target {
                let verdict = if figure.is_missed() { "MISSED" } else { "met" };
                write!(f, "   {verdict:<6}  target: {}", target.shown)?;
            }
        }
        Ok(())
    }
}
