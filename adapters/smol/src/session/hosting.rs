//! Who hosts a session's room, and how that ends.

use std::net::SocketAddr;

use fdsync_core::Syncable;

use super::Session;
use crate::Error;
use crate::system::now;

impl<S: Syncable> Session<S> {
    /// Whether the room runs in this session. In a room that
    /// [migrates](crate::SessionBuilder::with_migration) that can change at any time.
    pub fn is_hosting(&self) -> bool {
        self.driver.with_route(|route| route.host().is_some())
    }

    /// Where the room is, as far as this session knows. Offline it is nowhere, and one that a lobby
    /// service leads to has a [code](Self::code) in place of an address.
    pub fn host_addr(&self) -> Option<SocketAddr> {
        self.driver
            .with_route(|route| route.host_addr())
            .filter(|_| self.driver.with_guest(|_| ()).is_none())
    }

    /// How many sessions elect the next host, this one included, or none while it is not one of
    /// them. The room outlives its host's goodbye with two, and its host's death with three.
    pub fn voters(&self) -> usize {
        self.driver.with_route(|route| route.migrating().map_or(0, |it| it.migration.voters()))
    }

    /// Ends the hosted room for everyone, where dropping the session would hand it over.
    pub fn close_room(&mut self) -> Result<(), Error> {
        self.driver.with_host(|host| host.close(now())).ok_or(Error::NotHosting)
    }
}
