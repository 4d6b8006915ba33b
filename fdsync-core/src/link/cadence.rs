//! Which ticks send a packet. Most inputs are what the others have predicted, and a packet is mostly
//! headers, so those go on every other tick. A change goes at once, and again on the next ticks.

use super::Link;

/// One change in this many may come later than with a packet on every tick, through loss.
const LATE_ONE_IN: u32 = 500;

#[derive(Clone, Copy, Default)]
pub(crate) struct Cadence {
    /// How many packets the last change has been in, until that is enough.
    copies: Option<u8>,
    /// The ticks since the last packet.
    ticks: u32,
    /// That packet has gone ahead of its tick, and in its place.
    is_early: bool,
}

impl Cadence {
    pub(crate) fn note_change(&mut self, goes_early: bool) {
        (self.copies, self.is_early) = (Some(0), goes_early);
    }

    pub(crate) fn note_packet(&mut self) {
        (self.copies, self.ticks) = (self.copies.map(|it| it.saturating_add(1)), 0);
    }

    /// Lets ticks pass, and returns whether a packet is due.
    pub(crate) fn tick(&mut self, ticks: u32, link: &Link) -> bool {
        self.ticks = self.ticks.saturating_add(ticks);
        let is_enough = |copies: &mut u8| match *copies {
            0 => false,
            1 => link.is_reliable,
            copies => usize::from(copies) >= link.loss.run_rarer_than(1, LATE_ONE_IN),
        };
        self.copies.take_if(is_enough);
        let was_early = core::mem::take(&mut self.is_early);
        self.ticks > 1 || self.copies.is_some_and(|copies| copies == 0 || !was_early)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::link::Rates;
    use crate::link::crypto::Keys;
    use crate::time::{Instant, millis};

    /// `x` for each tick that sends, given `c` for a change before it, or `e` for one sent early.
    fn packets(changes: &str) -> String {
        let keys = Keys::of_client(&Default::default(), &Default::default(), &Default::default());
        let link = Link::new(Instant::ZERO, 0, keys, None, millis(50), Rates { first: 9, cap: 9 });
        let mut cadence = Cadence::default();
        let tick = |change| {
            match change {
                'c' => cadence.note_change(false),
                'e' => (cadence.note_change(true), cadence.note_packet()).0,
                _ => {}
            }
            if cadence.tick(1, &link) { (cadence.note_packet(), 'x').1 } else { '.' }
        };
        changes.chars().map(tick).collect()
    }

    #[test]
    fn a_change_goes_three_times_at_the_loss_that_a_link_starts_with() {
        assert_eq!(packets("....c......"), ".x.xxxx.x.x");
        assert_eq!(packets("....e......"), ".x.x.xx.x.x");
    }
}
