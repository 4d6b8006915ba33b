//! A member of a room that runs a game's code inside the server, such as a referee.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fdsync_core::{Disconnect, Instant, Name, Recorder, Recording, RoomSettings, Span, secs};

use super::rooms::ServedRoom;
use crate::Error;
use crate::system::now;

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
    /// Has the next `transmit` say goodbye. It runs none of the game's code, which may have panicked.
    fn resign(&mut self);
    fn max_load_percent(&self) -> u8;
    fn record(&self, recorder: &mut Recorder, sink: &mut dyn FnMut(&[u8])) -> Recording;
    fn deadline(&self) -> Option<Instant>;
    fn dismissal(&self) -> Option<Disconnect>;
}

/// Runs `work`, and turns a panic into its message.
pub(super) fn contain<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    // Whatever the panic has left half changed is dropped by the caller.
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str);
        let message = message.or(panic.downcast_ref::<&str>().copied());
        format!("it panicked: {}", message.unwrap_or("with no message"))
    })
}

/// An official whose panics and slowness go no further than itself.
pub(super) struct Supervised {
    official: Box<dyn Official>,
    /// When its share of the time will have made up for all that it has taken.
    paid_until: Instant,
    fault: Option<String>,
}

impl Supervised {
    pub(super) fn new(official: Box<dyn Official>) -> Self {
        Self { official, paid_until: Instant::ZERO, fault: None }
    }

    /// Gives nothing once the official is at fault.
    pub(super) fn run<T>(&mut self, work: impl FnOnce(&mut dyn Official) -> T) -> Option<T> {
        if self.fault.is_some() {
            return None;
        }
        let (began, percent) = (now(), self.official.max_load_percent().into());
        let result = contain(|| work(self.official.as_mut()));
        let ended = now();
        self.paid_until = self.paid_until.max(began) + (ended - began) * 100 / percent;
        if (self.paid_until - ended) * percent / 100 > OVERDRAFT {
            self.fault = Some(format!("it takes more than {percent}% of its thread's time"));
        }
        result.map_err(|panic| self.fault = Some(panic)).ok()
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
