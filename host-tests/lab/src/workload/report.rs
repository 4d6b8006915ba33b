//! A trial's figures.

use std::fmt;

use serde::{Serialize, Serializer};

use super::Workload;
use super::targets::{Figure, figures};

/// What a [`Trial`](super::Trial) measured. It displays as a table with the targets.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// What ran.
    pub workload: Workload,
    /// With which seed.
    pub seed: u64,
    /// For how many virtual seconds.
    pub seconds: u32,
    /// Whether the link was the workload's own, for which its targets are set.
    pub is_standard_link: bool,
    /// The last frame that every player had confirmed by then.
    pub frames: u32,
    /// That frame's hash, which covers all before it. It is serialized as 16 hex digits.
    #[serde(serialize_with = "as_hex")]
    pub last_hash: u64,
    /// The share of compared frames on which all clients' hashes agreed, from 0 to 1.
    pub hash_agreement: f64,
    /// Bytes a second that a player sent and received, with 28 of IP and UDP for each datagram.
    pub wire_bytes_per_s: f64,
    /// The share of ticks on which a client could not advance, plus the share of the time by which
    /// the room fell behind the clock.
    pub stalled_share: f64,
    /// The share of inputs that the room declared missing.
    pub stand_in_share: f64,
    /// Frames simulated again, per rollback.
    pub rollback_depth_mean: f64,
    /// Connections that the room dropped or that clients gave up on, whichever are more.
    pub disconnects: u64,
    /// Times that the room found a client's state to differ.
    pub desyncs: u64,
    /// What became of the commands, in a workload that has them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commands: Option<Commands>,
    /// In `stream`, the time within which 99% of the commands were at the room and in order.
    /// Nothing if fewer than that arrived.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency_ms_p99: Option<f64>,
}

/// What became of a trial's commands, once the last had time to land.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Commands {
    /// How many the players gave.
    pub sent: u64,
    /// How many are in their senders' confirmed states.
    pub landed: u64,
    /// Whether every client's confirmed state has each of them once, in the order given.
    pub exactly_once_in_order: bool,
}

fn as_hex<S: Serializer>(hash: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{hash:016x}"))
}

impl Report {
    /// The names of the figures that miss their targets. Over another link than the workload's,
    /// only agreement and desyncs have targets.
    pub fn missed_targets(&self) -> Vec<&'static str> {
        figures(self).iter().filter(|figure| figure.is_missed()).map(|figure| figure.name).collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { workload, seed, seconds, frames, last_hash, .. } = self;
        write!(f, "{workload}, seed {seed}: {frames} frames in {seconds} s, ")?;
        write!(f, "last hash {last_hash:016x}")?;
        for figure @ Figure { name, shown, target } in &figures(self) {
            write!(f, "\n  {name:<20}{shown:>14}")?;
            if let Some(target) = target {
                let verdict = if figure.is_missed() { "MISSED" } else { "met" };
                write!(f, "   {verdict:<6}  target: {}", target.shown)?;
            }
        }
        Ok(())
    }
}
