//! The entities that a client of state sync is sent, and what it draws of them.

use super::error::ClientError;
use crate::buffer::{Buffer, BufferSize};
use crate::disconnect::Disconnect;
use crate::ids::FrameId;
use crate::inputs::timeline::Position;
use crate::link::Packet;
use crate::link::bulk::Receiver;
use crate::memory::{Memory, OutOfMemory};
use crate::replay::RecordedEntities;
use crate::replication::{UpdateError, ViewState, WorldEffect};
use crate::settings::RoomSettings;
use crate::time::Instant;
use crate::trace::trace;
use crate::violation::Violation;
use crate::wire::Reader;
use crate::wire::entity::MAX_BLOCK;
use crate::wire::section::{Epoch, Piece, Section};
use crate::wire::value::shape::ShapeDigest;

const TOO_LARGE: ClientError = ClientError::Fatal(Disconnect::RoomTooLarge);
/// After so many more updates, the parts of one have all arrived.
const SETTLING_UPDATES: u32 = 2;

pub(super) struct ViewClient<M: Memory> {
    pub(super) state: ViewState<M>,
    /// Those of the world's types, which the room's must agree with.
    shapes: ShapeDigest,
    /// Of the entities that are too long for a packet.
    receiver: Option<Receiver>,
    block: Buffer<M>,
    /// With the id of its match.
    pub(super) outcome: Option<(u32, WorldEffect)>,
}

impl<M: Memory> ViewClient<M> {
    pub(super) fn new(
        memory: &mut M,
        state: ViewState<M>,
        shapes: ShapeDigest,
    ) -> Result<Self, OutOfMemory> {
        let block = Buffer::new(memory, BufferSize { first: 512, most: MAX_BLOCK })?;
        Ok(Self { state, shapes, receiver: None, block, outcome: None })
    }

    pub(super) fn clear(&mut self, settings: &RoomSettings) {
        self.state.clear(settings);
        self.receiver = None;
    }

    pub(super) fn check_shapes(&self, rooms: Option<ShapeDigest>) -> Result<(), Disconnect> {
        if ShapeDigest::agree(rooms, Some(self.shapes)) {
            Ok(())
        } else {
            Err(Disconnect::OtherSchema)
        }
    }

    /// Takes a part of the update with this number. `clock` is the client's, once that is steady.
    pub(super) fn handle_update(
        &mut self,
        settings: &RoomSettings,
        (update, bytes): (u32, &[u8]),
        clock: Option<Position>,
    ) -> Result<(), ClientError> {
        let frame = FrameId(update.saturating_mul(settings.frames_per_update())).min(FrameId::LAST);
        apply(&mut self.state, (frame, bytes), clock)
    }

    /// Takes a piece of a block, and once that is whole its entities, if they are of this stream.
    pub(super) fn handle_piece(
        &mut self,
        now: Instant,
        (piece, epoch): (Piece, Option<Epoch>),
        clock: Option<Position>,
    ) -> Result<(), ClientError> {
        self.receiver.take_if(|it| piece.transfer.wrapping_sub(it.transfer()).cast_signed() > 0);
        let receiver = self.receiver.get_or_insert_with(|| Receiver::new(piece.transfer));
        if receiver.complete_len().is_some() || receiver.transfer() != piece.transfer {
            receiver.handle_late_piece(now, piece);
            return Ok(());
        }
        let block = self.block.reserve(piece.total_len as usize).map_err(|_| TOO_LARGE)?;
        receiver.handle_piece(now, piece, block).map_err(|_| Violation::Inconsistent)?;
        let Some(mut block) =
            receiver.complete_len().and_then(|len| block.get(..len)).map(Reader::new)
        else {
            return Ok(());
        };
        let (of, update): (Epoch, FrameId) = block.value().ok_or(Violation::Malformed)?;
        if Some(of) != epoch {
            return Ok(());
        }
        apply(&mut self.state, (update.min(FrameId::LAST), block.rest()), clock)
    }

    pub(super) fn ack_due(&self) -> Option<Instant> {
        self.receiver.as_ref()?.ack_due()
    }

    pub(super) fn write_ack(&mut self, packet: &mut Packet) {
        if let Some(ack) = self.receiver.as_mut().and_then(Receiver::take_ack) {
            packet.offer(&Section::PiecesAck(ack));
        }
    }

    /// What a recorder may write.
    pub(super) fn entities(
        &self,
        settings: &RoomSettings,
        is_over: bool,
    ) -> Option<RecordedEntities<'_>> {
        let settling = if is_over { 0 } else { SETTLING_UPDATES * settings.frames_per_update() };
        Some(RecordedEntities {
            rows: self.state.history(),
            through: self.state.newest().and_then(|it| it.0.checked_sub(settling)).map(FrameId),
            tracks: Some(self.state.tracks()),
            max_entity: settings.updates()?.max_entity,
        })
    }
}

fn apply<M: Memory>(
    state: &mut ViewState<M>,
    (update, bytes): (FrameId, &[u8]),
    clock: Option<Position>,
) -> Result<(), ClientError> {
    state.handle_update(update, bytes, clock).map_err(|error| match error {
        // The room takes a packet that has arrived for a baseline.
        UpdateError::OutOfStep(cause) => {
            trace!("an update cannot be applied", update = update, cause = cause);
            ClientError::OutOfStep(cause)
        }
        UpdateError::TooLarge => TOO_LARGE,
    })
}
