//! How a driver keeps a client's store on its device.

use super::Client;
use crate::client::syncable::Syncable;
use crate::memory::Memory;
use crate::store::{LoadError, WriteKind};
use crate::time::Instant;

impl<S: Syncable, M: Memory> Client<S, M> {
    /// Opens the store from all that the device has of it, which may be nothing, and from now on
    /// keeps it there with the commits that wait. Those get ids from 0 again, and their answers.
    ///
    /// Call it first of all. After an error, drop the client. No other client may have the bytes
    /// open. If they are of another room or user than the token, the client ends as
    /// [`OtherRoom`](crate::Disconnect::OtherRoom) or [`OtherUser`](crate::Disconnect::OtherUser).
    /// Whenever it has been used, write what [`poll_save`](Self::poll_save) gives: a commit is not
    /// sent before that.
    pub fn open_saved_copy(&mut self, saved: &[u8]) -> Result<(), LoadError> {
        let schema = S::schema(S::assets(&self.frames));
        if schema.is_empty() {
            return Err(LoadError::OtherSchema);
        }
        self.store.client.open_device(saved, schema.typed())
    }

    /// When [`poll_save`](Self::poll_save) next gives something, also once the client has left.
    pub fn next_save(&self) -> Option<Instant> {
        self.store.client.next_save().map(|(due, _)| due)
    }

    /// Hands `sink` the next write for the device, if one is due. There is no other until
    /// [`handle_saved`](Self::handle_saved).
    pub fn poll_save(&mut self, now: Instant, mut sink: impl FnMut(&[u8])) -> Option<WriteKind> {
        let game = S::schema(S::assets(&self.frames)).typed();
        self.store.client.poll_save(now, game, &mut sink)
    }

    /// Says whether that write has reached the device. If not, another is due in a second.
    pub fn handle_saved(&mut self, now: Instant, is_saved: bool) {
        self.store.client.handle_saved(now, is_saved);
    }

    /// Whether the program could stop now and lose no write: the device or the room has each.
    pub fn is_saved(&self) -> bool {
        self.store.client.is_settled() || self.store.client.is_saved()
    }
}
