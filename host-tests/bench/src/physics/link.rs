//! The network between the players.

use fdsync_core::millis;
use fdsync_lab::Conditions;

/// Where 100 ms of round trip and 20 ms of jitter lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distance {
    /// Between two players, as in `duel`.
    Near,
    /// Between each player and the room.
    Far,
}

impl Distance {
    pub fn label(self) -> &'static str {
        match self {
            Self::Near => "100 ms apart",
            Self::Far => "200 ms apart",
        }
    }

    /// Between a player and the room.
    pub fn link(self) -> Conditions {
        self.of_links(1)
    }

    /// Between two players of a mesh: the delay and jitter of two links, and the loss of one.
    pub fn path(self) -> Conditions {
        self.of_links(2)
    }

    fn of_links(self, count: u64) -> Conditions {
        let halves: u64 = if self == Self::Near { count } else { 2 * count };
        let link: Conditions = Conditions::new().with_loss_percent(5);
        link.with_rtt(millis(50 * halves)).with_jitter(millis(10 * halves))
    }
}
