//! Sends a member the entities that are too long for a packet, in blocks of pieces. One block is on its
//! way at a time, so a slow link gets such entities less often, and still gets them.

use crate::buffer::{Buffer, BufferSize};
use crate::ids::FrameId;
use crate::link::bulk::{Block, Sender};
use crate::memory::{Memory, OutOfMemory};
use crate::violation::Full;
use crate::wire::entity::{self, EntityDelta, MAX_BLOCK};
use crate::wire::section::{Epoch, PiecesAck};
use crate::wire::{Reader, Writer};

pub(super) struct OversizedSender<M: Memory> {
    bytes: Buffer<M>,
    /// With the length of its block.
    sending: Option<(Sender, usize)>,
    /// It runs on from stream to stream, so that a client can tell a late piece.
    transfer: u8,
    /// The world's last update when the last piece went.
    pub(super) last_sent_at: Option<FrameId>,
}

impl<M: Memory> OversizedSender<M> {
    pub(super) fn new(memory: &mut M) -> Result<Self, OutOfMemory> {
        let size = BufferSize { first: 512, most: MAX_BLOCK };
        Ok(Self {
            bytes: Buffer::new(memory, size)?,
            sending: None,
            transfer: 0,
            last_sent_at: None,
        })
    }

    pub(super) fn cancel(&mut self) {
        self.sending = None;
    }

    /// Unless a block is on its way, makes one of what `write` has of an update. That returns whether
    /// all has fitted.
    pub(super) fn begin(
        &mut self,
        head: (Epoch, FrameId),
        mut write: impl FnMut(&mut Writer) -> bool,
    ) {
        if self.sending.is_some() {
            return;
        }
        let len = self.bytes.fill(Full, |buffer| {
            let can_grow = M::growing().is_some() && buffer.len() < MAX_BLOCK;
            let mut out = Writer::new(buffer);
            out.value(&head)?;
            let start = out.len();
            if !write(&mut out) && can_grow {
                return Err(Full);
            }
            Ok(Some(out.len()).filter(|&len| len > start))
        });
        if let Ok(Some(len)) = len {
            self.transfer = self.transfer.wrapping_add(1);
            self.sending = Some((Sender::new(self.transfer), len));
        }
    }

    pub(super) fn sending(&self) -> Option<(&Sender, Block<'_>)> {
        let (sender, len) = self.sending.as_ref()?;
        Some((sender, Block::whole(self.bytes.get(..*len)?)))
    }

    pub(super) fn sending_mut(&mut self) -> Option<(&mut Sender, Block<'_>)> {
        let (sender, len) = self.sending.as_mut()?;
        Some((sender, Block::whole(self.bytes.get(..*len)?)))
    }

    /// Once the block has arrived, tells `arrived` each track in it, and the update.
    pub(super) fn handle_ack(&mut self, ack: PiecesAck, mut arrived: impl FnMut(u32, FrameId)) {
        let Some((sender, block)) = self.sending_mut() else { return };
        sender.handle_ack(ack);
        let mut reader = Reader::new(block.bytes);
        let head = reader.value::<(Epoch, FrameId)>().filter(|_| sender.is_done(block));
        let Some((_, update)) = head else { return };
        while let Some((track, _, delta)) = entity::read(&mut reader) {
            if !matches!(delta, EntityDelta::Group(_)) {
                arrived(track, update);
            }
        }
        self.sending = None;
    }
}
