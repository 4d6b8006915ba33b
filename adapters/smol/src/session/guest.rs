//! A session that has got in through a lobby service.

use fdsync_core::lobby::RoomCode;
use fdsync_core::{Instant, Syncable};

use super::route::Route;
use crate::Client;
use crate::guests::{GuestLink, GuestSocket};
use crate::system::now;

pub(super) struct SessionGuest {
    pub(super) link: GuestLink,
    /// It has not refused direct paths, and has yet to offer them to a relayed room.
    pub(super) may_go_direct: bool,
}

impl SessionGuest {
    /// Returns its next deadline.
    pub(super) fn drive<S: Syncable>(
        &mut self,
        client: &mut Client<S>,
        route: &mut Route,
    ) -> Option<Instant> {
        let mut socket = self.link.lock();
        let GuestSocket { guest, transport } = &mut *socket;
        guest.steer(now(), client);
        let is_direct = client.settings().is_some_and(|it| it.has_direct_paths());
        if self.may_go_direct && is_direct && guest.is_relayed() {
            self.may_go_direct = false;
            transport.open_direct().inspect(|own| guest.open_direct_paths(own));
        }
        guest.set_hosted(route.host().map(|room| &*room));
        if let Some(settings) = route.host().map(|room| *room.settings()) {
            guest.admit(now(), settings, |grant| route.issue_token(grant));
        }
        socket.flush();
        socket.guest.poll_timeout()
    }

    pub(super) fn leave(&self) {
        let mut socket = self.link.lock();
        socket.guest.leave();
        socket.flush();
    }

    pub(super) fn code(&self) -> Option<RoomCode> {
        self.link.lock().guest.code().cloned()
    }
}
