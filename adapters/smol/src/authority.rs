//! The authority of a room of state sync, for any world, on a server or in a session.

use fdsync_core::{Authority, Instant, Room, RoomSettings, World};

use crate::peer::Peer;
use crate::{Error, Heap};

/// An [`Authority`] with its world's type hidden.
pub(crate) trait AnyAuthority: Send {
    /// As [`Authority::drive`].
    fn drive(&mut self, now: Instant, room: &mut Room<Peer, Heap>) -> bool;
}

impl<W: World<Input: Send, Assets: Send> + Send> AnyAuthority for Authority<W, Heap> {
    fn drive(&mut self, now: Instant, room: &mut Room<Peer, Heap>) -> bool {
        Authority::drive(self, now, room)
    }
}

/// Makes the authority of a room with these settings.
pub(crate) type Founder =
    Box<dyn Fn(&RoomSettings) -> Result<Box<dyn AnyAuthority>, Error> + Send + Sync>;

pub(crate) fn founder<W>(assets: W::Assets) -> Founder
where
    W: World<Input: Send, Assets: Clone + Send + Sync> + Send,
{
    Box::new(move |settings| {
        Ok(Box::new(Authority::<W, _>::new(&mut Heap, settings, assets.clone())?))
    })
}
