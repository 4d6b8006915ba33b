//! Compares the hashes of the demo's players, apart from the room's own check.

use std::collections::BTreeMap;

use fdsync_smol::FrameId;

/// It keeps only the frames that some player has yet to confirm.
#[derive(Default)]
pub(super) struct Hashes {
    open: BTreeMap<FrameId, Vec<u64>>,
    pub(super) compared: u64,
    pub(super) agreed: u64,
}

impl Hashes {
    pub(super) fn report(&mut self, frame: FrameId, hash: u64, players: u8) {
        let hashes = self.open.entry(frame).or_default();
        hashes.push(hash);
        if hashes.len() == usize::from(players) {
            self.compared += 1;
            self.agreed += u64::from(hashes.iter().all(|&other| other == hash));
            self.open.remove(&frame);
        }
    }
}

#[test]
fn a_frame_agrees_only_if_every_player_has_the_same_hash() {
    let mut hashes = Hashes::default();
    for (frame, hash) in [(0, 5), (1, 6), (2, 8), (0, 5), (1, 7), (0, 5), (1, 6)] {
        hashes.report(FrameId(frame), hash, 3);
    }
    assert_eq!((hashes.compared, hashes.agreed), (2, 1));
}
