//! Whether a client can afford that its room skips ticks.

use crate::link::Link;
use crate::wire::section::Headroom;

/// In sixteenths of a frame, what must be left of the window on average to begin, and to go on.
/// Skipping itself takes about a frame of it.
const TO_BEGIN: u32 = 88;
const TO_GO_ON: u32 = 64;
/// The average is over about so many ticks.
const SMOOTHING: u32 = 32;
/// Three packets in a row must be lost more rarely than once in so many.
const STALL_ONE_IN: u32 = 200;
/// So many ticks pass between two looks.
const REVIEW: u32 = 8;

pub(super) struct HeadroomGauge {
    pub(super) headroom: Headroom,
    /// The average of what is left of the window, in sixteenths of a frame, times the smoothing.
    left: u32,
    ticks: u32,
}

impl HeadroomGauge {
    pub(super) fn new(predicts: bool) -> Self {
        Self {
            headroom: if predicts { Headroom::Little } else { Headroom::None },
            left: 0,
            ticks: 0,
        }
    }

    /// Has every tick sent for a second or so.
    pub(super) fn start_over(&mut self) {
        *self = Self::new(self.headroom != Headroom::None);
    }

    /// `left` is how many more frames it could predict.
    pub(super) fn tick(&mut self, left: u32, link: &Link) {
        // More is of no use, and would hide ticks with none.
        self.left = self.left - self.left / SMOOTHING + 16 * left.min(8);
        self.ticks = self.ticks.wrapping_add(1);
        let needed = match self.headroom {
            _ if !self.ticks.is_multiple_of(REVIEW) => return,
            Headroom::None => return,
            Headroom::Little => TO_BEGIN,
            Headroom::Plenty => TO_GO_ON,
        };
        let is_plenty =
            self.left / SMOOTHING >= needed && link.loss.run_rarer_than(1, STALL_ONE_IN) <= 3;
        self.headroom = if is_plenty { Headroom::Plenty } else { Headroom::Little };
    }
}

impl Default for HeadroomGauge {
    fn default() -> Self {
        Self::new(false)
    }
}
