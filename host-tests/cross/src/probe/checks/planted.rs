//! A game with a bug, to show that the comparison can fail. `run` expects it to differ on every
//! 32-bit target, and on no other.

use fdsync_core::{Frame, Game, RoomSettings};
use fdsync_cross::log_match;
use serde::{Deserialize, Serialize};

use crate::small::small_match;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Interest {
    /// It outgrows 32 bits in frame 33, and 64 bits only after the match.
    gold: usize,
}

impl Game for Interest {
    type Input = ();
    const NAME: &'static str = "interest";

    fn step(&mut self, _: &mut Frame<'_, Self>) {
        self.gold = self.gold.saturating_mul(2).saturating_add(1);
    }
}

pub(crate) fn run() {
    log_match(small_match::<Interest>(RoomSettings::new(2).with_max_command(0)), 50, |_, _| {});
}
