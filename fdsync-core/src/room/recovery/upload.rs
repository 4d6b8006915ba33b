//! One snapshot on its way from a donor to the room.

use crate::link::bulk::{self, TooLarge};
use crate::time::{Instant, Span, millis, secs};
use crate::wire::digest::Digest;
use crate::wire::notice::{Checkpoint, SnapshotWish, SyncSource};
use crate::wire::section::Piece;

/// How long a donor may send nothing before another is asked.
const DONOR_PATIENCE: Span = secs(1);
/// How much of that patience each piece wins back, so that a trickle cannot hold up the rest.
const PER_PIECE: Span = millis(100);

/// What the pieces of a transfer are.
#[derive(Clone, Copy)]
pub(crate) struct SnapshotLabel {
    pub(super) transfer: u8,
    pub(crate) at: Checkpoint,
    pub(crate) digest: Digest,
}

impl SnapshotLabel {
    pub(super) fn source(self) -> SyncSource {
        SyncSource::Snapshot { transfer: self.transfer, at: self.at, digest: self.digest }
    }
}

pub(crate) struct SnapshotUpload {
    pub(crate) wish: SnapshotWish,
    pub(crate) receiver: bulk::Receiver,
    /// What the donor says that it is sending, once that is checked against the agreed hash.
    pub(super) label: Option<SnapshotLabel>,
    patience_ends: Instant,
}

impl SnapshotUpload {
    /// `round_trip` is how long an answer of the donor's may take.
    pub(super) fn new(now: Instant, transfer: u8, round_trip: Span, wish: SnapshotWish) -> Self {
        let (receiver, patience_ends) =
            (bulk::Receiver::new(transfer), now + DONOR_PATIENCE + round_trip);
        Self { wish, receiver, label: None, patience_ends }
    }

    /// What it is and its length, once both that and all of its bytes have arrived.
    pub(super) fn whole(&self) -> Option<(SnapshotLabel, usize)> {
        self.label.zip(self.receiver.complete_len())
    }

    /// When the donor is given up on, unless nothing more is needed of it.
    pub(super) fn deadline(&self) -> Option<Instant> {
        self.whole().is_none().then_some(self.patience_ends)
    }

    /// A donor that `has_rival` must keep up a rate. The last one may be as slow as its link is.
    pub(super) fn handle_piece(
        &mut self,
        now: Instant,
        (piece, buffer): (Piece, &mut [u8]),
        round_trip: Span,
        has_rival: bool,
    ) -> Result<(), TooLarge> {
        if self.receiver.handle_piece(now, piece, buffer)? > 0 {
            let latest = now + DONOR_PATIENCE + round_trip;
            let earned = if has_rival { self.patience_ends + PER_PIECE } else { latest };
            self.patience_ends = earned.min(latest);
        }
        Ok(())
    }
}
