//! A member of a room that runs a game's code inside the server, such as a referee.

use fdsync_core::{Disconnect, Instant, Name, Recorder, Recording, RoomSettings, Span, secs};

use super::rooms::ServedRoom;
use crate::Error;
use crate::system::{contain, now};

/// How much more than its share of time an official may take, as when the machine stalls under it.
const OVERDRAFT: Span = secs(2);

/// Makes the officials of one game.
pub(super) trait Candidate: Send {
    fn appoint(
        &self,
        now: Instant,
        room: &Name,
        settings: RoomSettings,
    ) -> Result<Box<dyn Official>, Error>;
}

/// The official of one room, of any game. It reaches the room in memory.
pub(super) trait Official: Send {
    fn handle_datagram(&mut self, now: Instant, datagram: &mut [u8]);
    /// Simulates some of what has arrived. Returns whether to call it again.
    fn advance(&mut self, now: Instant) -> bool;
    /// Returns whether it had anything to tell the room.
    fn transmit(&mut self, now: Instant, room: &mut ServedRoom) -> bool;
    /// Has the next `transmit` say goodbye. It runs none of the game's code, which may have
    /// panicked.
    fn resign(&mut self);
    fn max_load_percent(&self) -> u8;
    fn record(&self, recorder: &mut Recorder, sink: &mut dyn FnMut(&[u8])) -> Recording;
    fn deadline(&self) -> Option<Instant>;
    fn dismissal(&self) -> Option<Disconnect>;
}

/// The share of a thread's time that a game's code may take in one room.
pub(super) struct Allowance {
    percent: u8,
    /// When that share will have made up for all that it has taken.
    paid_until: Instant,
}

impl Allowance {
    pub(super) fn new(percent: u8) -> Self {
        Self { percent, paid_until: Instant::ZERO }
    }

    /// Runs `work`. It fails, with the cause, if that panics or the allowance is overdrawn.
    pub(super) fn spend<T>(&mut self, work: impl FnOnce() -> T) -> Result<T, String> {
        let (began, percent) = (now(), self.percent.into());
        let result = contain(work)?;
        let ended = now();
        self.paid_until = self.paid_until.max(began) + (ended - began) * 100 / percent;
        if (self.paid_until - ended) * percent / 100 > OVERDRAFT {
            return Err(format!("it takes more than {percent}% of its thread's time"));
        }
        Ok(result)
    }
}

/// An official whose panics and slowness go no further than itself.
pub(super) struct Supervised {
    official: Box<dyn Official>,
    allowance: Allowance,
    fault: Option<String>,
}

impl Supervised {
    pub(super) fn new(official: Box<dyn Official>) -> Self {
        Self { allowance: Allowance::new(official.max_load_percent()), official, fault: None }
    }

    /// Gives nothing once the official is at fault.
    pub(super) fn run<T>(&mut self, work: impl FnOnce(&mut dyn Official) -> T) -> Option<T> {
        if self.fault.is_some() {
            return None;
        }
        let result = self.allowance.spend(|| work(self.official.as_mut()));
        result.map_err(|cause| self.fault = Some(cause)).ok()
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.official.deadline()
    }

    pub(super) fn dismissal(&self) -> Option<Disconnect> {
        self.official.dismissal()
    }

    pub(super) fn is_out(&self) -> bool {
        self.fault.is_some() || self.dismissal().is_some()
    }

    /// Takes it out of the room. Returns why it is out, unless the room has simply closed.
    pub(super) fn retire(self, now: Instant, room: &mut ServedRoom) -> Option<String> {
        let Self { mut official, fault, .. } = self;
        let is_trouble =
            |reason: &_| !matches!(reason, Disconnect::Closed | Disconnect::ShuttingDown);
        let cause = fault.or(official.dismissal().filter(is_trouble).map(|it| it.to_string()));
        // Without a goodbye the room would wait for its hashes and snapshots until it fell silent.
        let _ = contain(move || {
            official.resign();
            official.transmit(now, room);
        });
        cause
    }
}
