//! Records the match that a client is in.

use super::Client;
use crate::client::modes::ClientMode;
use crate::client::syncable::Syncable;
use crate::ids::FrameId;
use crate::memory::Memory;
use crate::replay::{RecordedMatch, Recorder, Recording};
use crate::wire::notice::Checkpoint;

impl<S: Syncable, M: Memory> Client<S, M> {
    /// Hands `sink` the next bytes of a replay of the match, with snapshots to seek from. Call it
    /// after each [`advance`](Self::advance), and append the bytes to one file.
    pub fn record(&self, recorder: &mut Recorder, mut sink: impl FnMut(&[u8])) -> Recording {
        let Some((frames, settings)) = self.frames().zip(self.settings()) else {
            return recorder.status();
        };
        let Some(match_id) = frames.match_id() else { return recorder.status() };
        let (pipeline, recovery) = (frames.pipeline(), frames.mode.recovery());
        if pipeline.hashes.latest().is_none() && recorder.status() == Recording::Waiting {
            return Recording::Waiting;
        }
        let agreed = recovery.and_then(|(recovery, _)| {
            let frame = recovery.agreed?;
            Some(Checkpoint { frame, hash: pipeline.hashes.get(frame)? })
        });
        let is_over = self.connection.is_closed() || pipeline.is_finished();
        let subject = RecordedMatch {
            match_id,
            fingerprint: self.connection.fingerprint(),
            game_name: S::name(self.assets()),
            settings,
            entries: &pipeline.inputs.entries,
            settled: pipeline.confirmed_frame(),
            is_over,
            term: Some((FrameId(0), FrameId(0))),
            players: self.lobby.names(),
            is_resumed: frames.mode.starts_from_saved_state(),
            hashes: agreed.into_iter().chain(frames.last_checkpoint()),
            snapshot: recovery.and_then(|(_, snapshots)| snapshots.agreed()),
            store: self.store.replica(),
            entities: frames.mode.view().and_then(|view| view.entities(settings, is_over)),
        };
        recorder.capture(subject, &mut sink)
    }
}
