//! A world that the server simulates, with an authority for each of its rooms.

use fdsync_core::{Instant, World};

use super::official::Allowance;
use super::rooms::ServedRoom;
use super::services::Services;
use crate::Error;
use crate::authority::{AnyAuthority, Founder, founder};
use crate::limits::check;
use crate::system::{contain, lock};

/// Has a [`Server`](super::Server) be the authority of each room that plays a [`World`].
///
/// The world is stepped on its room's thread. If it panics, or is too slow, that room alone is
/// closed, and [`ServerEvent::Failed`](super::ServerEvent::Failed) tells why.
#[must_use]
pub struct ServedWorld {
    founder: Founder,
    max_load_percent: u8,
}

impl ServedWorld {
    /// Each room gets a clone of `assets`, so put large ones in an `Arc`.
    pub fn new<W>(assets: W::Assets) -> Self
    where
        W: World<Input: Send, Assets: Clone + Send + Sync> + Send,
    {
        Self { founder: founder::<W>(assets), max_load_percent: 50 }
    }

    /// The share of its thread's time that one room's world may take: 1 to 100, 50 by default. The
    /// room is closed once it has taken two seconds more than that.
    pub fn with_max_load_percent(mut self, percent: u8) -> Self {
        self.max_load_percent = percent;
        self
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        Ok(check("max_load_percent", self.max_load_percent, 1..=100)?)
    }
}

/// The authority of one room. Its errors say why the room cannot go on.
pub(super) struct Ruler {
    authority: Box<dyn AnyAuthority>,
    allowance: Allowance,
}

impl Ruler {
    /// Nothing if the room plays none of the server's worlds.
    pub(super) fn seek(
        now: Instant,
        room: &mut ServedRoom,
        services: &Services,
    ) -> Result<Option<Self>, String> {
        for world in lock(&services.worlds).iter() {
            let founded = contain(|| (world.founder)(room.settings())).map_err(blame)?;
            let mut ruler = Self {
                authority: founded.map_err(|error| blame(error.to_string()))?,
                allowance: Allowance::new(world.max_load_percent),
            };
            if ruler.drive(now, room)? {
                return Ok(Some(ruler));
            }
        }
        Ok(None)
    }

    /// Returns whether the room plays its world.
    pub(super) fn drive(&mut self, now: Instant, room: &mut ServedRoom) -> Result<bool, String> {
        self.allowance.spend(|| self.authority.drive(now, room)).map_err(blame)
    }
}

fn blame(cause: String) -> String {
    format!("its world failed: {cause}")
}
