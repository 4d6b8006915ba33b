//! What each workload is: its players, their rate and their links.

use std::fmt;
use std::str::FromStr;

use fdsync_core::{ClientConfig, millis};
use fdsync_lab::{Conditions, Direction};
use serde::Serialize;

/// A standard load: so many players giving such inputs over such links. A [`Trial`](crate::Trial)
/// runs one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
pub enum Workload {
    /// Two players at 60 Hz, with 2 bytes of input that take a new value on one frame in eight.
    #[default]
    Duel,
    /// Eight players at 20 Hz, with 64 bytes of input of which 4 change each frame.
    Crowd,
    /// Eight players at 20 Hz, with 64 random bytes each frame.
    Noise,
    /// Four players at 30 Hz on very bad links, with the duel's input and a command a second.
    Storm,
    /// One player at 60 Hz with a 16-byte command each tick, timed until the room has it in order.
    Stream,
    /// Six players at 20 Hz in lockstep, with a state that grows to 200 KB and long commands. One
    /// steps four times slower than the rest, and another is restarted once the state is large.
    Rts,
    /// The players of `noise` on worse links, with a referee and a store of 10,000 objects that
    /// is written 1,000 times a second. Every minute one loses its link for 3 s and another is
    /// restarted.
    Soak,
    /// No match: one client writes 10,000 objects at random, 100 fields a commit, and another
    /// reads them.
    Fields,
    /// State sync: twenty bots shoot at 500 moving targets, and each sees a tenth of the map.
    Range,
    /// `soak` with no referee, on a server that is killed every 30 s. Its disk takes 5 ms to sync,
    /// and loses what it has not.
    Takeover,
    /// `duel` with direct paths, between players who are 40 ms of round trip apart and each 100 ms
    /// from the room.
    Detour,
}

impl Workload {
    /// Every workload.
    pub const ALL: &[Self] = &[
        Self::Duel,
        Self::Crowd,
        Self::Noise,
        Self::Storm,
        Self::Stream,
        Self::Rts,
        Self::Soak,
        Self::Fields,
        Self::Range,
        Self::Takeover,
        Self::Detour,
    ];

    /// The link between each client and the room. In `duel`, `crowd` and `noise` two of these make
    /// the path between two players, whose round trip is 100 ms.
    pub const fn link(self) -> Conditions {
        let (rtt_ms, jitter_ms, loss_percent, burst) = match self {
            Self::Duel => (50, 0, 5, 1),
            Self::Crowd | Self::Noise => (50, 40, 5, 1),
            Self::Storm => (250, 80, 20, 3),
            Self::Stream => (100, 0, 10, 1),
            Self::Rts => (80, 20, 1, 1),
            Self::Soak | Self::Takeover => (100, 80, 5, 1),
            Self::Fields => (0, 0, 0, 1),
            Self::Range => (100, 20, 2, 1),
            Self::Detour => (100, 0, 1, 1),
        };
        let link = Conditions::new()
            .with_rtt(millis(rtt_ms))
            .with_jitter(millis(jitter_ms))
            .with_loss_percent(loss_percent)
            .with_burst(burst);
        if matches!(self, Self::Rts) { link.with_kbps_one_way(Direction::Up, 1_000) } else { link }
    }

    /// The link between two players, if it has direct paths and `link` leads to its room.
    pub fn peer_link(self, link: Conditions) -> Option<Conditions> {
        (self == Self::Detour).then(|| link.with_rtt(millis(40)))
    }

    pub(crate) const fn seconds(self) -> u32 {
        match self {
            Self::Rts | Self::Takeover => 10 * 60,
            Self::Soak => 30 * 60,
            Self::Fields => 100,
            _ => 60,
        }
    }

    /// How many seats its room has.
    pub fn players(self) -> u8 {
        match self {
            Self::Duel | Self::Detour | Self::Fields => 2,
            Self::Crowd | Self::Noise | Self::Soak | Self::Takeover => 8,
            Self::Rts => 6,
            Self::Storm => 4,
            Self::Stream => 1,
            Self::Range => 20,
        }
    }

    /// Its logic frames a second.
    pub fn rate(self) -> u8 {
        match self {
            Self::Duel | Self::Detour | Self::Stream | Self::Fields | Self::Range => 60,
            Self::Crowd | Self::Noise | Self::Rts | Self::Soak | Self::Takeover => 20,
            Self::Storm => 30,
        }
    }

    pub(crate) fn config(self) -> ClientConfig {
        match self {
            Self::Storm => ClientConfig::new().with_prediction_window(32),
            Self::Rts => ClientConfig::new().with_prediction_window(0),
            Self::Soak | Self::Takeover => ClientConfig::new().with_prediction_window(16),
            _ => ClientConfig::new(),
        }
    }

    /// Every how many ticks a player gives a command.
    pub(crate) fn command_interval(self) -> Option<u32> {
        match self {
            Self::Storm => Some(self.rate().into()),
            Self::Stream => Some(1),
            Self::Rts => Some(u32::from(self.rate()) / 2),
            _ => None,
        }
    }
}

impl From<Workload> for &'static str {
    fn from(workload: Workload) -> Self {
        match workload {
            Workload::Duel => "duel",
            Workload::Crowd => "crowd",
            Workload::Noise => "noise",
            Workload::Storm => "storm",
            Workload::Stream => "stream",
            Workload::Rts => "rts",
            Workload::Soak => "soak",
            Workload::Fields => "fields",
            Workload::Range => "range",
            Workload::Takeover => "takeover",
            Workload::Detour => "detour",
        }
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad((*self).into())
    }
}

/// A name that no [`Workload`] has.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no workload `{0}`; the workloads are {names}", names = names())]
pub struct UnknownWorkload(String);

fn names() -> String {
    Workload::ALL.iter().map(Workload::to_string).collect::<Vec<_>>().join(", ")
}

impl FromStr for Workload {
    type Err = UnknownWorkload;

    fn from_str(name: &str) -> Result<Self, UnknownWorkload> {
        let known = Self::ALL.iter().copied().find(|&workload| <&str>::from(workload) == name);
        known.ok_or_else(|| UnknownWorkload(name.to_owned()))
    }
}
