//! Records a room's match, without knowing the game.

use super::Room;
use super::lifecycle::Phase;
use crate::ids::Seat;
use crate::memory::Memory;
use crate::replay::{Recorder, Recording, Scene, Subject};

impl<A: Clone + PartialEq, M: Memory> Room<A, M> {
    /// Hands `sink` the next bytes of a replay of the match. Call it whenever the room has been
    /// driven, and append the bytes to one file. A room has no simulation, so its replays have no
    /// snapshots and seek from the start; those of its referee have.
    pub fn record(&self, recorder: &mut Recorder, mut sink: impl FnMut(&[u8])) -> Recording {
        if let Some((_, last)) = self.previous_match.filter(|&(id, _)| recorder.is_of(id)) {
            recorder.end_at(last, &mut sink);
        }
        let entries = self.arbiter.entries();
        let (settled, is_over) = match self.phase {
            Phase::Lobby => return recorder.status(),
            Phase::Playing => (entries.first_open() - 1, false),
            Phase::Ended(last) => (last, true),
        };
        let holders = (0..).zip(self.holders.iter());
        let subject = Subject {
            match_id: self.match_id,
            fingerprint: self.fingerprint.unwrap_or_default(),
            settings: &self.settings,
            entries,
            settled,
            is_over,
            players: holders
                .filter_map(|(seat, holder)| Some((Seat(seat), &holder.as_ref()?.user))),
            hashes: self.audit.agreed(),
            snapshot: None,
            is_resumed: self.resumption.is_some(),
            store: &self.fields.store.replica,
            scene: self.settings.updates().map(|updates| Scene {
                rows: self.entities.stage.rows(),
                through: self.entities.stage.update,
                tracks: None,
                max_entity: updates.max_entity,
            }),
        };
        recorder.capture(subject, &mut sink)
    }
}
