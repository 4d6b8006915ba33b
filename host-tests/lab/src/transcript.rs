//! What a client on a machine of its own has told and confirmed.

use std::collections::BTreeMap;

use fdsync_core::{Client, Event, FrameId, Heap, Syncable};

pub(crate) struct Transcript<S: Syncable> {
    pub(crate) events: Vec<Event<S>>,
    /// Of its latest match.
    hashes: BTreeMap<FrameId, u64>,
}

impl<S: Syncable> Default for Transcript<S> {
    fn default() -> Self {
        Self { events: Vec::new(), hashes: BTreeMap::new() }
    }
}

impl<S: Syncable> Transcript<S> {
    pub(crate) fn take_from(&mut self, client: &mut Client<S, Heap>) {
        while let Some(event) = client.poll_event() {
            match event {
                Event::Undone(last) => self.hashes.retain(|&frame, _| frame <= last),
                Event::MatchStarted => self.hashes.clear(),
                _ => {}
            }
            self.events.push(event);
        }
        while let Some(frame) = client.poll_confirmed() {
            self.hashes.insert(frame.id(), frame.hash());
        }
    }
}

/// Panics if two machines differ on a frame. Returns how many hashes it has compared.
#[track_caller]
pub(crate) fn compare_hashes<'a, S: Syncable>(
    machines: impl Iterator<Item = (usize, &'a Transcript<S>)>,
) -> usize {
    let (logs, mut compared) = (Vec::from_iter(machines.map(|(at, it)| (at, &it.hashes))), 0);
    for (skip, (one, log)) in logs.iter().enumerate() {
        for (other, theirs) in &logs[skip + 1..] {
            for (frame, hash) in log.iter().filter(|it| theirs.contains_key(it.0)) {
                assert_eq!(*hash, theirs[frame], "{one} and {other} differ in {frame:?}");
                compared += 1;
            }
        }
    }
    compared
}
