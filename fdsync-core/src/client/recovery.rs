//! What the room has asked of a client of frame sync on one link, to find a desync and to heal one:
//! hashes, and snapshots to give or to take.

use super::download::Download;
use crate::ids::FrameId;
use crate::link::bulk::{self, Block};
use crate::link::{Link, Packet};
use crate::memory::Memory;
use crate::rollback::Snapshots;
use crate::time::Instant;
use crate::trace::trace;
use crate::wire::notice::{ClientNotice, DesyncInfo};
use crate::wire::section::PiecesAck;

#[derive(Default)]
pub(super) struct Recovery {
    /// The last checkpoint at which the room found the client's hash right.
    pub(super) agreed: Option<FrameId>,
    /// The room wants the hash of each frame from here on.
    pub(super) trace_from: Option<FrameId>,
    pub(super) download: Option<Download>,
    upload: Option<bulk::Sender>,
    /// The last that the room found in this client.
    desync: Option<DesyncInfo>,
}

impl Recovery {
    /// Forgets what concerned the last stream of inputs.
    pub(super) fn begin_stream(&mut self) {
        (self.agreed, self.trace_from, self.download) = (None, None, None);
    }

    /// Returns whether it is news.
    pub(super) fn handle_diverged(&mut self, desync: DesyncInfo) -> bool {
        self.desync.replace(desync) != Some(desync)
    }

    /// Begins or ends an upload. Returns whether that is a change.
    pub(super) fn handle_snapshot_wanted(&mut self, transfer: Option<u8>) -> bool {
        let is_change = transfer != self.upload.as_ref().map(bulk::Sender::transfer);
        if is_change {
            trace!("snapshot upload changed", transfer = transfer);
            self.upload = transfer.map(bulk::Sender::new);
        }
        is_change
    }

    pub(super) fn handle_pieces_ack(&mut self, ack: PiecesAck) {
        if let Some(upload) = &mut self.upload {
            upload.handle_ack(ack);
        }
    }

    pub(super) fn offer<M: Memory>(
        &self,
        snapshots: &Snapshots<M>,
    ) -> Option<ClientNotice<'static>> {
        let transfer = self.upload.as_ref()?.transfer();
        Some(ClientNotice::SnapshotOffer { transfer, at: snapshots.offer() })
    }

    pub(super) fn piece_due<M: Memory>(
        &self,
        link: &Link,
        snapshots: &Snapshots<M>,
    ) -> Option<Instant> {
        link.piece_due(self.upload.as_ref()?, outgoing(snapshots)?)
    }

    pub(super) fn write_piece<M: Memory>(
        &mut self,
        now: Instant,
        packet: &mut Packet,
        snapshots: &Snapshots<M>,
    ) {
        if let Some((upload, block)) = self.upload.as_mut().zip(outgoing(snapshots)) {
            packet.piece(now, upload, block);
        }
    }
}

fn outgoing<M: Memory>(snapshots: &Snapshots<M>) -> Option<Block<'_>> {
    snapshots.outgoing().map(Block::whole)
}
