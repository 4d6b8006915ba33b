//! Carries the client's store over the link.

use super::error::ClientError;
use super::stats::ClientStats;
use crate::disconnect::Disconnect;
use crate::ids::FrameId;
use crate::link::lanes::{Beat, Lanes};
use crate::link::{FieldItem, Link, Packet};
use crate::memory::{Memory, OutOfMemory};
use crate::schema::SchemaRef;
use crate::settings::RoomSettings;
use crate::store::{Replica, Resync, Store, StoreClient, StoreLimits};
use crate::time::{Instant, earliest};
use crate::wire::section::Section;

pub(super) struct StoreChannel<M: Memory> {
    pub(super) client: StoreClient<M>,
    /// Nothing unless a room with a store has welcomed this link.
    lanes: Option<Lanes>,
    outbox: M::Table<u8>,
    inbox: M::Table<u8>,
    /// When the room's echo of the realtime values that have been sent is overdue.
    echo_due: Option<Instant>,
    /// The bytes sent for reliable fields, and for realtime ones.
    bytes_sent: (u64, u64),
}

impl<M: Memory> StoreChannel<M> {
    pub(super) fn new(
        memory: &mut M,
        largest: &RoomSettings,
        schema: SchemaRef,
        entropy: u64,
    ) -> Result<Self, OutOfMemory> {
        let limits =
            if schema.is_empty() { StoreLimits::default() } else { StoreLimits::of(largest) };
        Ok(Self {
            client: StoreClient::new(memory, limits, schema, entropy)?,
            lanes: None,
            outbox: memory.bytes(limits.max_message())?,
            inbox: memory.bytes(limits.backlog())?,
            echo_due: None,
            bytes_sent: (0, 0),
        })
    }

    /// The store, for commits that are made in this match and frame.
    pub(super) fn lend(&mut self, match_id: u32, frame: FrameId) -> Store<'_, M> {
        self.client.store(match_id, frame)
    }

    pub(super) fn replica(&self) -> &Replica<M> {
        self.client.replica()
    }

    pub(super) fn can_hold(&self, room: &RoomSettings) -> bool {
        self.client.can_hold(&StoreLimits::of(room))
    }

    pub(super) fn handle_welcome(
        &mut self,
        room: &RoomSettings,
        schema: SchemaRef,
    ) -> Result<(), Disconnect> {
        let limits = StoreLimits::of(room);
        if self.client.is_saved_for_other_than(&limits) {
            return Err(Disconnect::OtherRoom);
        }
        (self.lanes, self.echo_due) = ((limits.bytes > 0).then(Lanes::default), None);
        self.client.connect(limits, schema).map_err(|_| Disconnect::SchemaTooLarge)
    }

    pub(super) fn handle_link_lost(&mut self) {
        (self.lanes, self.echo_due) = (None, None);
        self.client.disconnect();
    }

    /// Refuses commits from now on.
    pub(super) fn stop_writing(&mut self) {
        self.client.stop_writing();
    }

    /// Whether the room has yet to answer a commit, or to confirm a realtime value. What a device
    /// keeps is not waited for while there is no link.
    pub(super) fn has_undelivered(&self) -> bool {
        !self.client.is_settled() && (self.lanes.is_some() || !self.client.has_device())
    }

    /// The client is out for good: tells the game which commits will never be answered.
    pub(super) fn give_up(&mut self) {
        self.client.give_up();
    }

    pub(super) fn handle_item(&mut self, link: &Link, item: FieldItem) -> Result<(), ClientError> {
        let Self { client, lanes, outbox, inbox, .. } = self;
        // It has overtaken the welcome, and will come again.
        let Some(lanes) = lanes else { return Ok(()) };
        match item {
            FieldItem::Ack(ack) => lanes.outflow.handle_ack(ack, outbox)?,
            FieldItem::Bytes { offset, bytes } => {
                lanes.inflow.handle_bytes(offset, bytes, inbox)?;
                let read = client.read_messages(lanes.inflow.unread(inbox), inbox.len());
                let read = read.map_err(|cause| match cause {
                    Resync::OtherSchema => ClientError::Fatal(Disconnect::OtherSchema),
                    Resync::OtherUser => ClientError::Fatal(Disconnect::OtherUser),
                    _ => ClientError::OutOfStep(cause),
                });
                lanes.inflow.use_up(read?, inbox);
            }
            FieldItem::Realtime { packet, seen, bytes } => {
                lanes.owes_packet = true;
                client
                    .handle_realtime(packet, (seen, bytes), |sent| link.has_arrived(sent))
                    .map_err(ClientError::OutOfStep)?;
            }
        }
        Ok(())
    }

    pub(super) fn handle_timeout(&mut self, now: Instant) {
        if self.echo_due.take_if(|&mut due| now >= due).is_some() {
            self.client.age_realtime();
        }
    }

    /// When the store needs a packet of its own.
    pub(super) fn packet_due(&self, link: &Link, beat: Beat) -> Option<Instant> {
        self.lanes.as_ref()?.due(link, beat, self.client.has_realtime_to_send())
    }

    pub(super) fn deadline(&self, link: &Link, beat: Beat) -> Option<Instant> {
        earliest([self.packet_due(link, beat), self.echo_due])
    }

    /// Moves what the game has committed into the pipe.
    pub(super) fn fill(&mut self) {
        if let Some(lanes) = &mut self.lanes {
            lanes.outflow.fill(&mut self.outbox, |out| self.client.write_messages(out));
        }
    }

    pub(super) fn write(&mut self, now: Instant, packet: &mut Packet, beat: Beat) {
        let Self { client, lanes: Some(lanes), outbox, inbox, .. } = self else { return };
        let (start, cursor) = (packet.out.len(), client.cursor());
        let pace = (beat, client.has_realtime_to_send());
        lanes.write_reliable(now, packet, (outbox, inbox), cursor, pace);
        let (between, number) = (packet.out.len(), packet.link.next_packet());
        if client.has_realtime_to_send() {
            let opening = Section::Realtime { seen: cursor };
            lanes.write_realtime(now, packet, opening, |out| client.write_realtime(out, number));
        }
        if client.awaits_echo() {
            self.echo_due.get_or_insert(now + beat.timeout(packet.link));
        }
        self.bytes_sent.0 += (between - start) as u64;
        self.bytes_sent.1 += (packet.out.len() - between) as u64;
    }

    pub(super) fn fill_stats(&self, stats: &mut ClientStats) {
        stats.field_bytes_sent = self.bytes_sent;
    }
}
